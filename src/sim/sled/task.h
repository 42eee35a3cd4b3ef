#pragma once

#include "sim/masses.h"
#include "sim/ray_caster.h"
#include "sim/sled/settings.h"
#include "sim/task.h"

namespace motoric::sim::sled {

inline constexpr std::size_t joint_count = 7;
inline constexpr std::size_t proprio_size = 2 * joint_count;
inline constexpr std::size_t privileged_size = 2;
inline constexpr double gravity = 9.81;

/// On the table, in metres.
using Point = std::array<double, 2>;

/// A mass in kg and a coefficient of friction, as the observation has them.
std::array<float, privileged_size> scale_privileged(double mass, double friction);

/// What becomes of a sled that still slides after the last action.
enum class Ending {
  coast,    ///< the last step goes on until it rests
  predict,  ///< it is judged by where it should come to rest, which spares training that time
};

/// An arm shoves a sled so that it slides to rest on a mark beyond the arm's reach. The sled's
/// width tells its friction, and the height of its load tells its mass.
///
/// The observation is [2 (angles − home), rates / 3, privileged]. Camera 0 is the depth camera, and
/// three colour cameras follow.
class SledTask final : public Task {
 public:
  explicit SledTask(const Settings& settings = {}, Ending ending = Ending::coast);

  double control_period() const override { return 0.04; }
  std::size_t episode_steps() const override { return 16; }
  std::size_t action_size() const override { return joint_count; }
  std::size_t width() const override { return observation_.size(); }
  std::size_t policy_size() const override { return proprio_size; }
  std::vector<robot::ObservationPart> observation_parts() const override;
  std::span<const robot::Camera> cameras() const override { return cameras_; }
  void check_agent(std::size_t observation_size, std::size_t action_size) const override;

  void reset(std::uint64_t seed) override;
  /// It follows a state that is loaded, too.
  std::span<const float> observation() const override { return observation_; }
  void look(std::size_t camera, std::span<float> image) override;
  robot::Score step(std::span<const float> action) override;
  void exchange_state(robot::StateExchange& state) override;

  const Scene& scene() const override { return scene_; }
  std::optional<int> camera() const override;

  /// What a scale and a tracker would give.
  double mass() const;
  Point position() const;
  /// From the mark to where the sled should come to rest.
  double miss() const;
  /// MuJoCo's `qpos` at the end of the latest step's own period, and after each further one for
  /// which the sled coasted. Empty unless that step ended an episode by coasting.
  const std::vector<std::vector<double>>& coasting() const { return coasting_; }

 private:
  /// Each is drawn from −1 to 1.
  struct Looks {
    double load = 0;
    double width = 0;

    void exchange_state(robot::StateExchange& state) noexcept { state(load, width); }
  };

  double friction() const;
  void shape_geoms() noexcept;
  void weigh();
  void run_period();
  void coast();
  void observe() noexcept;

  Settings settings_;
  Ending ending_;
  Scene scene_;
  Masses masses_;
  int body_, box_, paint_, load_;
  std::vector<robot::Camera> cameras_;
  std::vector<View> views_;
  RayCaster caster_;
  std::vector<float> table_depths_;
  std::vector<float> noise_;

  Looks true_looks_;
  Looks other_looks_;       ///< for `wrong_image`
  std::uint64_t seed_ = 0;  ///< of the images' noise and of the friction's scale
  std::size_t steps_ = 0;
  std::array<float, proprio_size + privileged_size> observation_{};
  std::vector<std::vector<double>> coasting_;
};

}  // namespace motoric::sim::sled
