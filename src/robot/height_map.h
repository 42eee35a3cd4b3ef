#pragma once

#include "robot/terms.h"

namespace motoric::robot {

/// Reads a term's grid, and adds its points to those that the robot asks for. Each element is the
/// base's height above the ground at one point.
Source read_height_map(const TermContext& context);

/// The frame that has the base's place and heading, but stays level.
class YawFrame {
 public:
  explicit YawFrame(const BaseState& base) noexcept;

  GroundPoint to_world(GroundPoint point) const noexcept {
    return {origin_.x + cos_ * point.x - sin_ * point.y,
            origin_.y + sin_ * point.x + cos_ * point.y};
  }

 private:
  GroundPoint origin_;
  double cos_;
  double sin_;
};

}  // namespace motoric::robot
