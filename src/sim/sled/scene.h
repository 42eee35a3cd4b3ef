#pragma once

#include "sim/scene.h"

namespace motoric::sim::sled {

/// The arm, the table, and the sled with its load at their largest, so that the bounding volumes
/// hold for every episode.
Scene make_scene();

}  // namespace motoric::sim::sled
