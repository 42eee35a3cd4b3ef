#pragma once

#include "sim/drives.h"

namespace motoric::sim {

/// One property of the model, and by how much it is altered. A fixed change has equal bounds.
struct Alteration {
  enum class Property { mass_scale, payload, com_shift, friction, kp_scale, kd_scale, strength };

  Property property;
  /// The ids of bodies, or places among the listed joints. Friction has one, which means nothing.
  std::vector<std::size_t> places;
  robot::Bounds bounds;  ///< for each place; for `com_shift`, for each axis

  bool is_of_bodies() const { return property <= Property::com_shift; }
  bool is_of_joints() const { return property >= Property::kp_scale; }
};

struct Alterations {
  std::vector<Alteration> fixed;  ///< the file's `changes`
  std::vector<Alteration> drawn;  ///< its `randomize`
};

/// Refuses whatever the scene cannot take, such as a draw that could leave a body without mass.
Alterations read_alterations(const robot::Field& root, const Scene& scene,
                             const robot::Joints& joints, const Drives& drives);

}  // namespace motoric::sim
