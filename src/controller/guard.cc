#include "controller/guard.h"

#include <cmath>
#include <numbers>

namespace motoric::controller {

// A reading that has no limit may be absent, and so NaN, for which no comparison holds.
Finding check_limits(const robot::Robot& robot, const robot::Readings& readings) noexcept {
  const robot::Safety& safety = robot.safety;
  for (std::size_t i = 0; i < robot.joints.size(); ++i) {
    const char* joint = robot.joints.names[i].c_str();
    const double position = readings.joint_position[i];
    if (std::abs(position - safety.position.clamp(i, position)) > safety.margin[i])
      return {Fault::position, joint};
    if (std::abs(readings.joint_velocity[i]) > safety.velocity[i]) return {Fault::velocity, joint};
  }
  // The angle between the base's z and the world's.
  const auto [w, x, y, z] = readings.base.orientation;
  if (2 * std::atan2(std::hypot(x, y), std::hypot(w, z)) > safety.tilt)
    return {Fault::tilt, "base_orientation"};
  return {};
}

Finding check_start(const robot::Robot& robot, const robot::Readings& readings) noexcept {
  if (!robot.action.sets_positions() || std::isfinite(robot.safety.position.high.front()))
    return {};
  for (std::size_t i = 0; i < robot.joints.size(); ++i) {
    if (std::abs(readings.joint_position[i] - robot.joints.default_pose[i]) > 2 * std::numbers::pi)
      return {Fault::position, robot.joints.names[i].c_str()};
  }
  return {};
}

}  // namespace motoric::controller
