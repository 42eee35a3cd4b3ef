#pragma once

#include "robot/robot.h"
#include "sim/feet.h"

namespace motoric::sim {

/// Where the base's state is read: a site, a body or a free joint.
struct BaseFrame {
  mjtObj type;
  int id;
};

/// The site, or else the body, that the file's key `base` names; without it, the free joint.
std::optional<BaseFrame> find_base(const std::optional<robot::Field>& name, const Scene& scene);

robot::Inventory take_inventory(const Scene& scene, bool has_base);

/// Reads a scene's state as a real robot's driver would report it.
///
/// Joints, and a base that is a free joint, come from the state itself. Sensors, sites, bodies and
/// feet are as mj_step left them, one physics step old, which is what policies trained in MJX saw.
class Senses {
 public:
  Senses(const Scene& scene, const robot::Robot& robot, std::optional<BaseFrame> base, Feet feet);

  /// The first reading of an episode.
  void start(const Scene& scene) noexcept;
  /// The reading after a control period.
  void update(const Scene& scene) noexcept { read(scene, control_period_); }
  const robot::Readings& readings() const { return readings_; }
  /// For each foot, whether it touches and its time in the air.
  void exchange_state(robot::StateExchange& state) noexcept;

 private:
  void read(const Scene& scene, double elapsed) noexcept;

  double control_period_;
  std::vector<int> joint_ids_;
  std::vector<int> body_ids_;
  std::vector<int> geom_ids_;
  std::optional<BaseFrame> base_;
  Ground ground_;
  Feet feet_;
  std::vector<robot::GroundPoint> ground_points_;
  robot::Readings readings_;
};

}  // namespace motoric::sim
