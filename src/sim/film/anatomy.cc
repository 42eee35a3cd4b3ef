#include "sim/film/anatomy.h"

#include <algorithm>
#include <cmath>

namespace motoric::sim {
namespace {

using Colour = std::array<float, 4>;

constexpr Colour at_rest{0.25F, 0.4F, 0.85F, 1};
constexpr Colour fully_active{1, 0.08F, 0.04F, 1};
constexpr Colour reference_colour{0.3F, 0.72F, 0.45F, 1};
/// In m: about a pixel, when a whole person is in the picture.
constexpr mjtNum muscle_radius = 0.005;

std::vector<mjsElement*> elements_of(mjSpec& spec, mjtObj type) {
  std::vector<mjsElement*> all;
  for (mjsElement* element = mjs_firstElement(&spec, type); element != nullptr;
       element = mjs_nextElement(&spec, element))
    all.push_back(element);
  return all;
}

}  // namespace

void clear_backdrop(mjSpec& spec) {
  for (mjsElement* light : elements_of(spec, mjOBJ_LIGHT)) mjs_delete(&spec, light);
  for (mjsElement* texture : elements_of(spec, mjOBJ_TEXTURE)) {
    if (mjs_asTexture(texture)->type == mjTEXTURE_SKYBOX) mjs_delete(&spec, texture);
  }
  for (mjsElement* element : elements_of(spec, mjOBJ_GEOM)) {
    mjsGeom& geom = *mjs_asGeom(element);
    if (geom.type != mjGEOM_PLANE) continue;
    mjs_setString(geom.material, "");
    std::ranges::fill(geom.rgba, 1.0F);
  }
}

void colour_muscles(mjModel& model, const mjData& data) {
  for (int actuator = 0; actuator < model.nactuator; ++actuator) {
    if (model.actuator_dyntype[actuator] != mjDYN_MUSCLE ||
        model.actuator_trntype[actuator] != mjTRN_TENDON)
      continue;
    const int tendon = model.actuator_trnid[2 * actuator];
    // Most muscles work at a small part of their strength, which the root brings out.
    const auto part = static_cast<float>(
        std::sqrt(std::clamp(data.act[model.actuator_actadr[actuator]], 0.0, 1.0)));
    std::ranges::transform(at_rest, fully_active, model.tendon_rgba + 4 * tendon,
                           [&](float rest, float full) { return std::lerp(rest, full, part); });
    model.tendon_matid[tendon] = -1;
    model.tendon_width[tendon] = muscle_radius;
  }
}

void add_reference(mjvScene& picture, const mjModel& model, mjData& data, mjvOption options,
                   std::span<const mjtNum> qpos, const std::array<mjtNum, 3>& aside) {
  std::ranges::copy(qpos, data.qpos);
  mj_kinematics(&model, &data);
  options.flags[mjVIS_TENDON] = 0;
  mjvPerturb untouched;
  mjv_defaultPerturb(&untouched);
  const int first = picture.ngeom;
  mjv_addGeoms(&model, &data, &options, &untouched, mjCAT_DYNAMIC, &picture);
  for (mjvGeom& shape : std::span(picture.geoms + first, picture.geoms + picture.ngeom)) {
    for (std::size_t axis = 0; axis < 3; ++axis) shape.pos[axis] += static_cast<float>(aside[axis]);
    std::ranges::copy(reference_colour, shape.rgba);
    shape.matid = -1;
  }
}

}  // namespace motoric::sim
