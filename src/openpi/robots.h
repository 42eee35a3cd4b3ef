#pragma once

#include <array>
#include <string>
#include <vector>

namespace motoric::openpi {

/// Which keys an observation has. The last has the model's own, for any other robot.
enum class Robot { libero, droid, generic };
inline const std::vector<std::string> robot_names{"libero", "droid", "generic"};

inline const std::vector<std::string> camera_names{"base_0_rgb", "left_wrist_0_rgb",
                                                   "right_wrist_0_rgb"};

/// What openpi's own robots send, and get back.
struct Arm {
  struct Part {
    const char* key;
    std::size_t size;
  };

  static constexpr std::size_t state_size = 8;

  std::array<const char*, 2> cameras;  ///< at the base, and at the wrist
  std::vector<Part> state;
  std::size_t action_size;
};

/// Null for the generic robot.
inline const Arm* find_arm(Robot robot) {
  static const Arm libero{
      {"observation/image", "observation/wrist_image"}, {{"observation/state", 8}}, 7};
  static const Arm droid{{"observation/exterior_image_1_left", "observation/wrist_image_left"},
                         {{"observation/joint_position", 7}, {"observation/gripper_position", 1}},
                         8};
  return robot == Robot::libero ? &libero : robot == Robot::droid ? &droid : nullptr;
}

}  // namespace motoric::openpi
