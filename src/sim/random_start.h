#pragma once

#include "robot/robot.h"
#include "sim/scene.h"

namespace motoric::sim {

/// Moves the start of each episode away from the keyframe.
class RandomStart {
 public:
  /// `section` is the file's key `reset`.
  RandomStart(const robot::Field& section, const Scene& scene, const robot::Joints& joints);

  /// Adds its draws to the scene's state.
  void apply(std::uint64_t seed, Scene& scene) const noexcept;

 private:
  void move_base(Random& random, mjtNum* pose, mjtNum* velocity) const noexcept;

  std::vector<int> joint_ids_;
  std::optional<int> base_joint_;  ///< if the file moves the base
  robot::Bounds joint_position_;
  robot::Bounds joint_velocity_;
  robot::Bounds base_position_;
  robot::Bounds base_tilt_;
  robot::Bounds base_yaw_;
  robot::Bounds base_linear_velocity_;
  robot::Bounds base_angular_velocity_;
};

}  // namespace motoric::sim
