#pragma once

#include "robot/robot.h"
#include "sim/ground.h"

namespace motoric::sim {

/// Measures a robot's feet. Each is a geom, or else those geoms of a body that can collide.
class Feet {
 public:
  /// `names` is the file's key `feet`, if it has one.
  Feet(const std::optional<robot::Field>& names, const Scene& scene);

  /// `feet` holds the readings of `elapsed` seconds ago, and gets the present ones.
  void measure(const Scene& scene, Ground& ground, double elapsed,
               std::span<robot::Foot> feet) const noexcept;

 private:
  void measure_contacts(const Scene& scene, std::span<robot::Foot> feet) const noexcept;

  std::vector<std::vector<int>> geoms_;  ///< of each foot
};

}  // namespace motoric::sim
