#pragma once

#include "sim/alteration.h"
#include "sim/masses.h"

namespace motoric::sim {

/// Alters a scene's model and its drives: once for the file's `changes`, and on top of those for
/// its `randomize` in each episode. Every call takes the same scene and drives.
class ModelDraws {
 public:
  ModelDraws(Alterations alterations, Scene& scene, Drives& drives);

  /// It spoils the scene's state, so it comes before that is reset.
  void draw(std::uint64_t seed, Scene& scene, Drives& drives);
  /// Only what is drawn: the masses, then the friction, then the tuning of each joint.
  void exchange_state(robot::StateExchange& state, Scene& scene, Drives& drives) noexcept;

 private:
  /// Which parts of the model a list of alterations touches.
  struct Reach {
    explicit Reach(const std::vector<Alteration>& alterations);

    bool masses = false;
    bool friction = false;
    bool tuning = false;
  };

  void apply(const std::vector<Alteration>& alterations, Random& random, Scene& scene,
             Drives& drives);
  void alter(const Alteration& alteration, std::size_t i, Random& random, mjModel& model) noexcept;

  std::vector<Alteration> drawn_;
  Reach reach_;
  std::optional<Masses> masses_;
  double friction_ = 0;
  std::vector<Tuning> fixed_tuning_;
  std::vector<Tuning> tuning_;
};

}  // namespace motoric::sim
