#pragma once

#include "sim/myo/clips.h"
#include "sim/myo/observation.h"
#include "sim/myo/reward.h"
#include "sim/task.h"

namespace motoric::sim::myo {

/// All that never changes, and that every thread shares.
struct World {
  /// An empty `scene` is the installed body.
  World(Config configuration, const std::filesystem::path& scene);

  /// The body's version and the clips, in a line.
  std::string describe() const;

  Config config;
  Body body;
  Clips clips;
};

/// Follow a clip by exciting the muscles. An episode is finished at the clip's last frame.
class MimicTask final : public Task {
 public:
  MimicTask(std::shared_ptr<const World> world, Purpose purpose);

  double control_period() const override { return world_->config.physics.control_period(); }
  std::size_t episode_steps() const override { return world_->config.horizon; }
  std::size_t action_size() const override { return previous_action_.size(); }
  std::size_t width() const override { return observation().size(); }
  void check_agent(std::size_t observation_size, std::size_t action_size) const override;

  /// Training starts anywhere, and evaluation at the first frame of any clip.
  void reset(std::uint64_t seed) override;
  void start_at(std::size_t clip, std::size_t frame);
  std::span<const float> observation() const override { return observation_.values(); }
  robot::Score step(std::span<const float> action) override;
  void exchange_state(robot::StateExchange& state) override;
  void check_exchangeable() const override { scene_.check_exchangeable(); }

  const Scene& scene() const override { return scene_; }
  std::vector<double> reference_pose() const override;

  // These three describe the latest `step`.
  std::size_t frame() const { return frame_; }
  const Reward& reward() const { return reward_; }
  TrackingErrors errors() const { return TrackingErrors::of(track(), reward_config_.sites); }

 private:
  const Clip& clip() const { return world_->clips[clip_]; }
  Tracking track() const;
  void run_physics(std::span<const float> action);

  std::shared_ptr<const World> world_;
  Purpose purpose_;
  RewardConfig reward_config_;
  Scene scene_;
  Observation observation_;
  std::size_t clip_ = 0;
  std::size_t frame_ = 0;
  Vector offset_{};
  std::vector<double> previous_action_;
  std::vector<double> previous_qvel_;
  Reward reward_{};
};

}  // namespace motoric::sim::myo
