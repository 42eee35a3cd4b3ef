#pragma once

#include <mujoco/mujoco.h>

namespace motoric::sim {

/// Unless it has a sky box.
void add_sky(mjSpec& spec);
/// For each plane that has no material.
void add_floor_tiles(mjSpec& spec);
void add_sun(mjSpec& spec);

// For a robot with only collision shapes, which may be a few loose spheres.

void paint_collision_shapes(mjSpec& spec);
/// Draws each floating trunk as the box of its inertia, and rods from each link to what it carries.
void add_limbs(mjvScene& picture, const mjModel& model, const mjData& data);

}  // namespace motoric::sim
