#pragma once

#include <string>

#include "robot/control_loop.h"
#include "support/support.h"

namespace motoric::robot {

/// A floating robot with three joints and a few sensors.
inline const Inventory inventory{.joints = {"hip", "knee", "ankle"},
                                 .sensors = {{"gyro", 0, 3},
                                             {"upvector", 3, 3},
                                             {"heel_found", 6, 1},
                                             {"toe_found", 7, 1},
                                             {"foot_pos", 8, 3}},
                                 .has_base = true,
                                 .joint_limits = {{"knee", {-1, 3}}},
                                 .parts = {"left", "right"},
                                 .bodies = {"trunk"},
                                 .geoms = {"left", "right"}};

inline const Values default_pose{0.1, 0.9, -1.8};

/// All of a robot file but its observation, in 9 lines.
inline const std::string preamble = R"(version: 1
control_period: 0.02
joints:
  names: [hip, knee, ankle]
  default: [0.1, 0.9, -1.8]
action:
  type: position
  scale: 0.5
command: [1, 0.5, -0.25]
)";

inline Robot load(std::string_view text, const Overrides& overrides = {}) {
  const test::ScratchFolder folder;
  return read_robot(RobotFile(folder.write("robot.yaml", text), overrides), inventory);
}

inline Readings random_readings(Random& random) {
  Readings readings{Values(3), Values(3), Values(3), Values(11)};
  BaseState& base = readings.base;
  for (const std::span<double> values : std::initializer_list<std::span<double>>{
           readings.joint_position, readings.joint_velocity, readings.joint_torque,
           readings.sensors, base.position, base.linear_velocity, base.angular_velocity}) {
    for (double& value : values) value = random.uniform(-2, 2);
  }
  return readings;
}

inline void expect_near(std::span<const float> actual, const Values& expected) {
  ASSERT_EQ(actual.size(), expected.size());
  // float32 rounds values of up to 10 by less than this.
  for (std::size_t i = 0; i < actual.size(); ++i) EXPECT_NEAR(actual[i], expected[i], 1e-6) << i;
}

}  // namespace motoric::robot
