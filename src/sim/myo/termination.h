#pragma once

#include "sim/myo/tracking.h"

namespace motoric::sim::myo {

/// Whether the body has strayed too far from the clip. There is no test of height.
bool has_fallen(const TerminationConfig& config, const Tracking& now);

}  // namespace motoric::sim::myo
