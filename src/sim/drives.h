#pragma once

#include "robot/robot.h"
#include "sim/scene.h"

namespace motoric::sim {

/// Turns joint targets into the controls of a scene's actuators. A position servo is given its
/// target, and a motor a torque: the target itself, or kp·(target − q) − kd·q̇.
class Drives {
 public:
  /// Writes the file's gains and damping into the model. `joints` is that section of the file.
  Drives(const robot::Field& joints, const robot::Robot& robot, mjModel& model);

  /// Call it before each step of the physics.
  void apply(std::span<const double> targets, mjData& data) const noexcept;

 private:
  /// control = per_target · target − per_position · q − per_velocity · q̇
  struct Law {
    double per_target = 1;
    double per_position = 0;
    double per_velocity = 0;
  };

  struct Drive {
    std::size_t target;
    int position;
    int velocity;
    int control;
    Law law;
  };

  static Law fit(const robot::Field& name, const robot::Robot& robot, std::size_t joint,
                 int actuator, mjModel& model);

  std::vector<Drive> drives_;
};

}  // namespace motoric::sim
