#include "sim/film/scenery.h"

#include "sim/scene.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace motoric::sim {
namespace {

using Colour = std::array<float, 4>;
using Vector = std::array<mjtNum, 3>;

constexpr Colour zenith{0.36F, 0.56F, 0.86F, 1};
constexpr Colour horizon{0.8F, 0.87F, 0.95F, 1};
constexpr Colour light_tile{0.8F, 0.83F, 0.87F, 1};
constexpr Colour dark_tile{0.72F, 0.76F, 0.82F, 1};
constexpr Colour trunk_colour{0.1F, 0.45F, 0.85F, 1};
constexpr Colour limb_colour{0.22F, 0.25F, 0.31F, 1};
constexpr Colour shape_colour{1, 0.5F, 0.12F, 1};

template <class Visit>
void for_each_geom(mjSpec& spec, Visit visit) {
  for (mjsElement* element = mjs_firstElement(&spec, mjOBJ_GEOM); element != nullptr;
       element = mjs_nextElement(&spec, element)) {
    visit(*mjs_asGeom(element));
  }
}

bool has_material(const mjsGeom& geom) { return *mjs_getString(geom.material) != '\0'; }

mjsTexture& add_texture(mjSpec& spec, const char* name, mjtTexture type, mjtBuiltin pattern,
                        const Colour& first, const Colour& second) {
  mjsTexture& texture = *mjs_addTexture(&spec);
  mjs_setName(texture.element, name);
  texture.type = type;
  texture.builtin = pattern;
  texture.width = texture.height = 256;
  std::copy_n(first.begin(), 3, texture.rgb1);
  std::copy_n(second.begin(), 3, texture.rgb2);
  return texture;
}

/// Half the sides of the uniform box that has this body's mass and inertia.
Vector inertia_box(const mjModel& model, int body) {
  const mjtNum* inertia = model.body_inertia + 3 * body;
  const mjtNum sum = inertia[0] + inertia[1] + inertia[2];
  Vector half{};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    half[axis] = std::sqrt(1.5 * std::max(sum - 2 * inertia[axis], 0.0) / model.body_mass[body]);
  }
  return half;
}

/// Nothing if the picture is full.
mjvGeom* add_shape(mjvScene& picture, mjtGeom type, const mjtNum* size, const mjtNum* position,
                   const mjtNum* rotation, const Colour& colour) {
  if (picture.ngeom == picture.maxgeom) return nullptr;
  mjvGeom* shape = &picture.geoms[picture.ngeom++];
  mjv_initGeom(shape, type, size, position, rotation, colour.data());
  shape->category = mjCAT_DYNAMIC;  // which casts a shadow
  return shape;
}

/// From the origin of `body`, and about as thick as its inertia implies.
void add_rod(mjvScene& picture, const mjModel& model, const mjData& data, int body,
             const mjtNum* end) {
  const mjtNum* start = data.xpos + 3 * body;
  const mjtNum length = mju_dist3(start, end);
  if (!moves(model, body) || model.body_mass[body] <= 0 || length < 1e-4) return;
  const mjtNum radius =
      std::clamp(0.7 * std::ranges::min(inertia_box(model, body)), 0.05 * length, 0.3 * length);
  if (mjvGeom* rod = add_shape(picture, mjGEOM_CAPSULE, nullptr, nullptr, nullptr, limb_colour)) {
    mjv_connector(rod, mjGEOM_CAPSULE, radius, start, end);
  }
}

}  // namespace

void add_sky(mjSpec& spec) {
  for (mjsElement* texture = mjs_firstElement(&spec, mjOBJ_TEXTURE); texture != nullptr;
       texture = mjs_nextElement(&spec, texture)) {
    if (mjs_asTexture(texture)->type == mjTEXTURE_SKYBOX) return;
  }
  // The gradient runs from the zenith to the nadir, and so passes the horizon half-way.
  Colour nadir{};
  std::ranges::transform(horizon, zenith, nadir.begin(),
                         [](float middle, float top) { return std::min(2 * middle - top, 1.0F); });
  add_texture(spec, "motoric/sky", mjTEXTURE_SKYBOX, mjBUILTIN_GRADIENT, zenith, nadir);
  std::ranges::copy(horizon, spec.visual.rgba.haze);
}

void add_floor_tiles(mjSpec& spec) {
  constexpr const char* name = "motoric/tiles";
  add_texture(spec, name, mjTEXTURE_2D, mjBUILTIN_CHECKER, light_tile, dark_tile);
  mjsMaterial& material = *mjs_addMaterial(&spec, nullptr);
  mjs_setName(material.element, name);
  mjs_setInStringVec(material.textures, mjTEXROLE_RGB, name);
  material.texuniform = true;
  material.texrepeat[0] = material.texrepeat[1] = 2;
  material.specular = 0;
  for_each_geom(spec, [&](mjsGeom& geom) {
    if (geom.type == mjGEOM_PLANE && !has_material(geom)) mjs_setString(geom.material, name);
  });
}

void add_sun(mjSpec& spec) {
  mjsLight& sun = *mjs_addLight(mjs_findBody(&spec, "world"), nullptr);
  sun.type = mjLIGHT_DIRECTIONAL;
  sun.castshadow = true;
  std::ranges::copy(Vector{0.3, 0.45, -1}, sun.dir);
  std::ranges::fill(sun.diffuse, 0.5F);
  std::ranges::fill(sun.specular, 0.3F);
  std::ranges::fill(spec.visual.headlight.ambient, 0.5F);
  std::ranges::fill(spec.visual.headlight.diffuse, 0.25F);
  std::ranges::fill(spec.visual.headlight.specular, 0.0F);
}

void paint_collision_shapes(mjSpec& spec) {
  constexpr Colour unpainted{0.5F, 0.5F, 0.5F, 1};
  for_each_geom(spec, [&](mjsGeom& geom) {
    if (geom.group == 3 && !has_material(geom) && std::ranges::equal(geom.rgba, unpainted)) {
      std::ranges::copy(shape_colour, geom.rgba);
    }
  });
}

void add_limbs(mjvScene& picture, const mjModel& model, const mjData& data) {
  for (int body = 1; body < model.nbody; ++body) {
    add_rod(picture, model, data, model.body_parentid[body], data.xpos + 3 * body);
    if (model.body_dofnum[body] == 6 && model.body_mass[body] > 0) {
      add_shape(picture, mjGEOM_BOX, inertia_box(model, body).data(), data.xipos + 3 * body,
                data.ximat + 9 * body, trunk_colour);
    }
  }
  for (int geom = 0; geom < model.ngeom; ++geom) {
    if (model.geom_type[geom] != mjGEOM_SPHERE) continue;
    add_rod(picture, model, data, model.geom_bodyid[geom], data.geom_xpos + 3 * geom);
  }
}

}  // namespace motoric::sim
