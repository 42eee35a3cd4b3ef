#pragma once

#include <mujoco/mujoco.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "robot/state_exchange.h"

namespace motoric::sim {

inline constexpr std::size_t max_scene_bytes = 256 << 20;

/// Prints a note unless this process has done so before, as each thread's copy of a task would.
void note_once(const std::string& note);

/// Whether physics moves it, which it does not for a mocap body, though that is welded to nothing.
inline bool moves(const mjModel& model, int body) {
  return model.body_dofnum[model.body_weldid[body]] > 0;
}

struct Release {
  void operator()(mjSpec* spec) const { mj_deleteSpec(spec); }
  void operator()(mjModel* model) const { mj_deleteModel(model); }
  void operator()(mjData* data) const { mj_deleteData(data); }
};

/// The description in a file, to edit before it is compiled.
std::unique_ptr<mjSpec, Release> parse_scene(const std::filesystem::path& xml);

/// A MuJoCo scene: its description, the model compiled from that, and one state. Once a scene has
/// been made, MuJoCo's fatal errors throw Error, its warnings are notes, and it writes no log file.
class Scene {
 public:
  explicit Scene(const std::filesystem::path& xml);
  /// Takes over `spec`, which errors call `name`.
  Scene(mjSpec* spec, std::string name);
  /// Has a state and physics options of its own, and shares the arrays of `original`'s model, which
  /// nobody may then change.
  Scene(const Scene& original, const mjOption& options);

  const mjSpec& spec() const { return *spec_; }
  mjModel& model() { return *model_; }
  const mjModel& model() const { return *model_; }
  mjData& data() { return *data_; }
  const mjData& data() const { return *data_; }

  /// The names of those joints, bodies, geoms, sites, sensors, cameras or keyframes that have one.
  std::vector<std::string> names(mjtObj type) const;
  std::vector<int> ids(mjtObj type, const std::vector<std::string>& names) const;
  /// The first free joint, which is taken to carry the robot.
  std::optional<int> free_joint() const;

  /// One step of the physics. Throws Divergence where MuJoCo would reset the state, and Error
  /// where it would drop contacts.
  void step();

  /// MuJoCo's mjSTATE_INTEGRATION. What MuJoCo derives from it is stale until the next step.
  void exchange_state(robot::StateExchange& state) noexcept;
  /// Throws if the scene has state beyond that.
  void check_exchangeable() const;

 private:
  std::string name_;
  std::shared_ptr<mjSpec> spec_;
  std::shared_ptr<mjModel> model_;
  std::unique_ptr<mjData, Release> data_;
  std::vector<mjtNum> state_;
};

}  // namespace motoric::sim
