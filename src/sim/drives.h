#pragma once

#include "robot/robot.h"
#include "sim/scene.h"

namespace motoric::sim {

/// Factors on a joint's gains, and on all the torque that its actuator gives.
struct Tuning {
  double kp = 1;
  double kd = 1;
  double strength = 1;
};

/// Turns joint targets into the controls of a scene's actuators. A position servo is given its
/// target, and a motor a torque: the target itself, or kp·(target − q) − kd·q̇.
class Drives {
 public:
  /// Writes the file's gains and damping into the model. `joints` is that section of the file.
  Drives(const robot::Field& joints, const robot::Robot& robot, mjModel& model);

  /// Call it before each step of the physics.
  void apply(std::span<const double> targets, mjData& data) const noexcept;

  /// In its place: each joint only resists motion, by its own of `kd`.
  void damp(std::span<const double> kd, mjModel& model, mjData& data) const noexcept;
  /// kp and kd under position targets, before any tuning; zeros for a joint that is not driven.
  const robot::Values& kp() const { return kp_; }
  const robot::Values& kd() const { return kd_; }

  // Joints are given by their places among those that the file lists.
  std::size_t joint_count() const { return joint_count_; }
  std::vector<std::size_t> driven_joints() const;
  bool has_strength(std::size_t joint) const;
  bool has_gains(std::size_t joint) const { return sets_positions_ && has_strength(joint); }
  /// Takes a tuning for each joint, which replaces the last.
  void tune(std::span<const Tuning> tunings, mjModel& model) noexcept;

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
    int actuator;
    int control;
    Law law;
  };

  /// A motor or a servo, as it is before any tuning.
  struct Untuned {
    std::size_t drive;
    int actuator;
    int joint;
    Law law;
    bool is_servo;
    double gain;
    std::array<double, 3> bias;
    std::array<double, 2> force_range;
    std::array<double, 2> joint_force_range;
  };

  static Law fit(const robot::Field& name, const robot::Robot& robot, std::size_t joint,
                 int actuator, mjModel& model);
  void keep_untuned(int actuator, int joint, mjModel& model);

  std::size_t joint_count_;
  bool sets_positions_;
  robot::Values kp_;
  robot::Values kd_;
  std::vector<Drive> drives_;
  std::vector<Untuned> untuned_;
};

}  // namespace motoric::sim
