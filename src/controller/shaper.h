#pragma once

#include "robot/robot.h"

namespace motoric::controller {

/// Takes each of the robot's joints from one target to the next, within the file's limits. A target
/// is a position, or else an effort.
class Shaper {
 public:
  struct Cuts {
    bool position = false;
    bool rate = false;
  };

  /// `robot` must outlive this.
  explicit Shaper(const robot::Robot& robot);

  /// Begins where the joints are, as nearly as the limits allow, or with no effort.
  void begin(const robot::Readings& readings) noexcept;
  /// Heads for the default pose, and gives the time that the way takes.
  double aim_at_rest() noexcept;
  /// Heads for a policy's targets, a period after the last.
  Cuts aim(std::span<const double> wanted) noexcept;
  /// Goes this part of the way, from 0 to 1.
  void advance(double fraction) noexcept;
  /// The same, as far as the limit on the rate lets it in this time.
  void glide(double fraction, double seconds) noexcept;

  std::span<const double> goal() const { return goal_; }
  std::span<const double> present() const { return present_; }

 private:
  const robot::Robot& robot_;
  robot::Values rest_;
  robot::Values origin_;
  robot::Values goal_;
  robot::Values present_;
};

/// 3t² − 2t³, which starts and ends at rest.
inline double ease(double t) { return t * t * (3 - 2 * t); }

}  // namespace motoric::controller
