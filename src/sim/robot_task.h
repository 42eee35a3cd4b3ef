#pragma once

#include "robot/control_loop.h"
#include "sim/drives.h"
#include "sim/pushes.h"
#include "sim/senses.h"
#include "sim/task.h"

namespace motoric::sim {

/// The task that a robot file describes.
class RobotTask final : public Task {
 public:
  /// `scene`, unless it is empty, replaces the file's. Throws Error if the two do not fit.
  RobotTask(const robot::RobotFile& file, const std::filesystem::path& scene);

  double control_period() const override { return loop_.robot().control_period; }
  std::size_t episode_steps() const override { return episode_steps_; }
  void check_agent(std::size_t observation_size, std::size_t action_size) const override {
    loop_.robot().check_policy(observation_size, action_size);
  }

  void reset(std::uint64_t seed) override;
  std::span<const float> observation() const override { return observation_; }
  robot::Score step(std::span<const float> action) override;

  const Scene& scene() const override { return scene_; }
  std::optional<int> camera() const override { return camera_; }
  std::optional<PlanarVelocity> base_velocity() const override;

 private:
  void observe();

  Scene scene_;
  std::optional<BaseFrame> base_;
  robot::Inventory inventory_;
  robot::ControlLoop loop_;
  robot::Scorer scorer_;
  Senses senses_;
  Drives drives_;
  std::size_t substeps_;
  std::size_t episode_steps_;
  std::size_t delay_;
  robot::Trail sent_targets_;
  robot::Values resting_targets_;
  std::optional<int> keyframe_;
  std::optional<int> camera_;
  std::optional<Pushes> pushes_;
  Random noise_{0};
  std::span<const float> observation_;
};

}  // namespace motoric::sim
