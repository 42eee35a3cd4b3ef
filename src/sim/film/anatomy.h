#pragma once

#include <span>

#include "sim/scene.h"

namespace motoric::sim {

/// Takes away a scene's own sky, lights and floor pattern, among which thin muscles are hard to
/// see.
void clear_backdrop(mjSpec& spec);

/// Gives each muscle's tendon a colour for its activation: from blue at rest to red at full.
void colour_muscles(mjModel& model, const mjData& data);

/// Adds the moving bodies once more, in one colour and the pose `qpos`, shifted by `aside`. It
/// spoils the state in `data`.
void add_reference(mjvScene& picture, const mjModel& model, mjData& data, mjvOption options,
                   std::span<const mjtNum> qpos, const std::array<mjtNum, 3>& aside);

}  // namespace motoric::sim
