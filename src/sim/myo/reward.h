#pragma once

#include "sim/myo/tracking.h"

namespace motoric::sim::myo {

/// What the costs of a step look at, besides the state that it led to.
struct Effort {
  std::span<const float> action;  ///< before clipping
  std::span<const double> previous_action;
  std::span<const double> previous_qvel;
  double control_period;
};

struct Reward {
  // Each term is from 0 to 1, before its weight.
  double qpos, qvel, root_pos, root_vel, rpos, rquat, rvel_rot, rvel_lin;
  double penalty;  ///< from −1 to 0
  double total;
};

/// The original's evaluation gives both velocity terms the weight 0.2 whatever was configured, and
/// sees no acceleration.
RewardConfig reward_for(Purpose purpose, RewardConfig configured);

Reward compute_reward(const RewardConfig& config, const Tracking& now, const Effort& effort);

}  // namespace motoric::sim::myo
