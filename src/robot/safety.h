#pragma once

#include "robot/signal.h"

namespace motoric::robot {

/// The robot file's key `safety`. Lists have a value for each joint, and a limit that the file
/// leaves out is infinite. Times are in seconds.
struct Safety {
  /// A channel is unfamiliar once it has been `beyond` so many deviations from its mean for `time`.
  struct Unfamiliar {
    double beyond = 5;
    double time = 0.2;
    bool stops = false;
  };

  Bounds position;  ///< of targets
  Values margin;    ///< how far beyond those a joint may be measured
  Values rate;      ///< of targets, a second
  Values velocity;  ///< as measured
  double tilt = 0;
  double stale = 0;   ///< the greatest age of a reading
  double missed = 0;  ///< the most time, within a second, for which the policy may go unstepped
  double dry = 0;     ///< the longest that a scheduled policy may have no action
  double ramp = 0;
  Values damping;  ///< in the fallback; if empty, the joints' own kd
  Unfamiliar unfamiliar;
};

/// Of `robot`, it needs the period, the joints and the action.
Safety read_safety(const std::optional<Field>& section, const Robot& robot,
                   const Inventory& inventory);

}  // namespace motoric::robot
