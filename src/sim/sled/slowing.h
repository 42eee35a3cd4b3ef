#pragma once

#include "sim/sled/task.h"

namespace motoric::sim::sled {

/// The coefficient of friction that a sled's last free slide shows: its deceleration over g.
///
/// `track` has a tracker's positions, `period` seconds apart, whose errors have the standard
/// deviation `noise`. The slide is the longest run of them before the sled rests that one parabola
/// explains. Nothing if that is too short to tell.
std::optional<double> estimate_friction(std::span<const Point> track, double period, double noise);

}  // namespace motoric::sim::sled
