#pragma once

#include "core/random.h"
#include "robot/robot.h"
#include "sim/scene.h"

namespace motoric::sim {

/// Shoves the robot now and then, by adding to a velocity: the floating base's, in a random
/// horizontal direction, or one joint's, either way.
class Pushes {
 public:
  /// `section` is the file's key `push`.
  Pushes(const robot::Field& section, const Scene& scene, const robot::Inventory& inventory);

  void reset(std::uint64_t seed) noexcept;
  /// Pushes if the time has come.
  void apply(mjData& data) noexcept;
  void exchange_state(robot::StateExchange& state) noexcept { state(random_, next_time_); }

 private:
  struct Range {
    double low;
    double high;
  };

  static Range read_range(const robot::Field& field);
  double draw(Range range) noexcept { return random_.uniform(range.low, range.high); }

  Range velocity_{};
  Range interval_{2, 4};  ///< s
  int dof_ = 0;
  bool is_planar_ = true;
  Random random_{0};
  double next_time_ = 0;
};

}  // namespace motoric::sim
