#pragma once

#include "motoric/controller.h"
#include "robot/robot.h"

namespace motoric::controller {

struct Finding {
  Fault fault = Fault::none;
  const char* culprit = "";

  explicit operator bool() const { return fault != Fault::none; }
};

/// The first of the file's limits that the robot, as it is measured, has passed.
Finding check_limits(const robot::Robot& robot, const robot::Readings& readings) noexcept;

/// A ramp begins by sending the joints where they are measured to be. With no limit to say whether
/// that can be so, over a turn from the default pose is taken for a wrong unit.
Finding check_start(const robot::Robot& robot, const robot::Readings& readings) noexcept;

}  // namespace motoric::controller
