#pragma once

#include <span>

#include "robot/readings.h"
#include "sim/scene.h"

namespace motoric::sim {

/// For each geom, whether it has a `contype` or a `conaffinity`, or is in a pair.
std::vector<bool> find_colliding_geoms(const mjModel& model);

/// The height of a scene's ground, which is every geom that can collide, cannot move and is no part
/// of the robot, whether or not it is drawn.
class Ground {
 public:
  /// Rays run from this far above the base to this far below it, in m.
  static constexpr double reach = 20;

  /// The robot is every tree of bodies that holds one of `robot_joints`.
  Ground(const mjModel& model, std::span<const int> robot_joints);

  /// Gives the world's z of the highest surface at each point of the base's yaw frame, or that of
  /// the ray's lower end where there is none.
  void measure(const Scene& scene, const robot::BaseState& base,
               std::span<const robot::GroundPoint> points, std::span<double> heights) noexcept;

 private:
  // These stand in for the model's own arrays while rays are cast.
  std::vector<int> materials_;
  std::vector<float> colours_;
  std::vector<mjtNum> sizes_;
};

}  // namespace motoric::sim
