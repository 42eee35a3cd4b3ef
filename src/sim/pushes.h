#pragma once

#include "robot/robot.h"
#include "sim/draws.h"
#include "sim/scene.h"

namespace motoric::sim {

/// Shoves the robot now and then, by adding to a velocity: the floating base's, in a random
/// horizontal direction, or one joint's, either way.
class Pushes {
 public:
  /// `section` is the file's key `push`.
  Pushes(const robot::Field& section, const Scene& scene, const robot::Inventory& inventory);

  void reset(std::uint64_t seed) noexcept { timer_.reset(seed); }
  /// Pushes if the time has come.
  void apply(mjData& data) noexcept;
  void exchange_state(robot::StateExchange& state) noexcept { state(timer_); }

 private:
  Timer timer_{{2, 4}};
  Amount velocity_;
  int dof_ = 0;
  bool is_planar_ = true;
};

}  // namespace motoric::sim
