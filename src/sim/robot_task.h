#pragma once

#include "robot/control_loop.h"
#include "sim/carried_files.h"
#include "sim/commands.h"
#include "sim/model_draws.h"
#include "sim/pushes.h"
#include "sim/random_start.h"
#include "sim/ray_caster.h"
#include "sim/senses.h"
#include "sim/task.h"

namespace motoric::sim {

/// The task that a robot file describes.
class RobotTask : public Task {
 public:
  /// `scene`, unless it is empty, replaces the file's. Throws Error if the two do not fit.
  RobotTask(const robot::RobotFile& file, const std::filesystem::path& scene);

  double control_period() const override { return loop_.robot().control_period; }
  std::size_t episode_steps() const override { return episode_steps_; }
  std::size_t action_size() const override { return loop_.robot().action.size(); }
  std::size_t width() const override { return observation().size(); }
  std::size_t policy_size() const override { return loop_.robot().observation_size(); }
  std::vector<robot::ObservationPart> observation_parts() const override {
    return loop_.robot().observation_parts();
  }
  std::span<const robot::Camera> cameras() const override { return cameras_; }
  void check_agent(std::size_t observation_size, std::size_t action_size) const override {
    loop_.robot().check_policy(observation_size, action_size);
  }

  void reset(std::uint64_t seed) override;
  std::span<const float> observation() const override { return loop_.whole_observation(); }
  std::string_view prompt() const override;
  void look(std::size_t camera, std::span<float> image) override;
  robot::Score step(std::span<const float> action) override;
  void exchange_state(robot::StateExchange& state) override;
  void check_exchangeable() const override { scene_.check_exchangeable(); }

  std::span<double> command() override { return loop_.command(); }

  const Scene& scene() const override { return scene_; }
  std::optional<int> camera() const override { return camera_; }
  std::optional<PlanarVelocity> base_velocity() const override;
  std::optional<PlanarVelocity> velocity_error() const override { return velocity_error_; }

  const robot::Robot& robot() const { return loop_.robot(); }
  /// What the file's `expert` would do now.
  void advise(std::span<float> action) { loop_.advise(senses_.readings(), action); }
  /// The robot file with its overrides applied, and the scene if that is one file.
  CarriedFiles carried_files() const { return pack_robot_file(file_, scene_path_); }

  // The robot itself, for whoever has a controller of their own.
  /// `reset`, but with nothing observed.
  void place(std::uint64_t seed);
  const robot::Inventory& inventory() const { return inventory_; }
  const robot::Readings& readings() const { return senses_.readings(); }
  /// Runs a control period towards a target for each listed joint.
  robot::Score drive(std::span<const double> targets);
  /// The same with each joint damped by its own of `kd`.
  robot::Score damp(std::span<const double> kd);

 protected:
  robot::ControlLoop& loop() { return loop_; }
  const Drives& drives() const { return drives_; }
  const YamlNode& file() const { return file_; }
  Random& noise() { return noise_; }

 private:
  /// In control steps, with both ends included.
  struct DelayRange {
    std::size_t least = 0;
    std::size_t most = 0;
  };

  static DelayRange read_delay(const std::optional<robot::Field>& field);
  /// `set_controls` comes before each step of the physics, with the part of the period it ends at.
  robot::Score advance(const auto& set_controls);
  std::optional<PlanarVelocity> measure_velocity_error() const;

  YamlNode file_;
  std::filesystem::path scene_path_;
  Scene scene_;
  std::optional<BaseFrame> base_;
  robot::Inventory inventory_;
  robot::ControlLoop loop_;
  robot::Scorer scorer_;
  Senses senses_;
  Drives drives_;
  std::size_t substeps_;
  std::size_t episode_steps_;
  ModelDraws model_draws_;
  DelayRange delays_;
  std::size_t delay_ = 0;
  robot::Trail sent_targets_;
  robot::Values resting_targets_;
  robot::Values present_targets_;
  std::optional<int> keyframe_;
  std::optional<int> camera_;
  std::vector<robot::Camera> cameras_;
  std::vector<View> views_;
  RayCaster caster_;
  std::optional<Pushes> pushes_;
  std::optional<Commands> commands_;
  std::optional<RandomStart> random_start_;
  Random noise_{0};
  std::optional<PlanarVelocity> velocity_error_;
};

}  // namespace motoric::sim
