#pragma once

#include "sim/myo/clip.h"

namespace motoric::sim::myo {

/// The clip at another rate, as MuscleMimic prepares it: it starts over the origin, and has no
/// sites yet. Throws if fewer than two frames would be left.
Clip resample(const Clip& clip, double frequency, const mjModel& model);

}  // namespace motoric::sim::myo
