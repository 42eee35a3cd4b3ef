#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <string>
#include <vector>

namespace motoric::robot {

/// What a robot, real or simulated, has to offer. A robot file's names are checked against it.
struct Inventory {
  struct Sensor {
    std::string name;
    std::size_t offset;  ///< into Readings::sensors
    std::size_t size;
  };

  std::vector<std::string> joints;  ///< each with one degree of freedom
  std::vector<Sensor> sensors;
  bool has_base = false;
  std::map<std::string, std::array<double, 2>> joint_limits;  ///< of those that have any
  std::vector<std::string> parts;                             ///< whatever may be named as a foot
  std::vector<std::string> cameras;
  std::vector<std::string> bodies;  ///< whose masses are known
  std::vector<std::string> geoms;   ///< whose frictions are
};

/// The frame that moves with the robot's trunk: x forward, y left, z up.
struct BaseState {
  std::array<double, 3> position{};               ///< in the world, m
  std::array<double, 4> orientation{1, 0, 0, 0};  ///< base to world, as a unit w, x, y, z
  std::array<double, 3> linear_velocity{};        ///< in the base's frame, m/s
  std::array<double, 3> angular_velocity{};       ///< in the base's frame, rad/s
};

/// A place on the ground, seen from above, in m.
struct GroundPoint {
  double x = 0;
  double y = 0;
};

struct Foot {
  bool touches = false;              ///< anything but the robot itself
  double force = 0;                  ///< along the normals of those contacts, N
  double height = 0;                 ///< of its lowest point above the ground, m
  std::array<double, 3> velocity{};  ///< in the world, m/s
  /// How long it has been in the air, s. At the step at which it lands, how long it was.
  double air_time = 0;
};

/// The parts of Readings, apart from sensors, by which a driver knows them.
enum class Reading {
  joint_position,
  joint_velocity,
  joint_torque,
  base_position,
  base_orientation,
  base_linear_velocity,
  base_angular_velocity,
  ground_height,
  foot_contact,
  foot_force,
  foot_height,
  foot_velocity,
  foot_air_time,
  mass,
  friction,
};

/// What is measured at one step. Joints are in the robot file's order, in SI units.
struct Readings {
  std::vector<double> joint_position;
  std::vector<double> joint_velocity;
  std::vector<double> joint_torque;
  std::vector<double> sensors;
  BaseState base;
  std::vector<double> ground_height;  ///< the world's z at each of Robot::ground_points
  std::vector<Foot> feet;
  std::vector<double> masses;     ///< of Inventory::bodies
  std::vector<double> frictions;  ///< of Inventory::geoms
};

/// What a control loop carries from step to step.
struct Memory {
  std::vector<double> command;
  std::vector<double> action;  ///< the latest, as the policy gave it
  std::vector<double> previous_action;
  std::vector<double> target;      ///< for each joint
  std::vector<double> gait_phase;  ///< in cycles
  std::size_t prompt = 0;          ///< which of the file's the episode has
};

}  // namespace motoric::robot
