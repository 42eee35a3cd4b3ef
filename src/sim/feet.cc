#include "sim/feet.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"

namespace motoric::sim {
namespace {

std::vector<int> find_geoms(const robot::Field& name, const mjModel& model) {
  const int named = mj_name2id(&model, mjOBJ_GEOM, name.text().c_str());
  const int body = named < 0 ? mj_name2id(&model, mjOBJ_BODY, name.text().c_str()) : -1;
  const std::vector<bool> collides = find_colliding_geoms(model);
  std::vector<int> geoms;
  for (int geom = 0; geom < model.ngeom; ++geom) {
    if (collides[geom] && (geom == named || model.geom_bodyid[geom] == body)) geoms.push_back(geom);
  }
  if (geoms.empty()) {
    name.refuse(fmt::format("'{}' collides with nothing; name the geom that touches the ground",
                            name.text()));
  }
  return geoms;
}

/// The world's z of a geom's lowest point; for a mesh, that of its bounding box.
double find_bottom(const mjModel& model, const mjData& data, int geom) {
  const mjtNum* size = model.geom_size + 3 * geom;
  const mjtNum* up = data.geom_xmat + 9 * geom + 6;  // in the geom's frame
  const double centre = data.geom_xpos[3 * geom + 2];
  switch (model.geom_type[geom]) {
    case mjGEOM_SPHERE: return centre - size[0];
    case mjGEOM_CAPSULE: return centre - size[0] - size[1] * std::abs(up[2]);
    case mjGEOM_CYLINDER:
      return centre - size[0] * std::hypot(up[0], up[1]) - size[1] * std::abs(up[2]);
    case mjGEOM_ELLIPSOID:
      return centre - std::hypot(size[0] * up[0], size[1] * up[1], size[2] * up[2]);
    default: break;
  }
  const mjtNum* box = model.geom_aabb + 6 * geom;  // its centre, then half its sides
  double bottom = centre + mju_dot3(box, up);
  for (int axis = 0; axis < 3; ++axis) bottom -= box[3 + axis] * std::abs(up[axis]);
  return bottom;
}

}  // namespace

Feet::Feet(const std::optional<robot::Field>& names, const Scene& scene) {
  if (!names) return;
  for (const robot::Field& name : names->one_or_more()) {
    geoms_.push_back(find_geoms(name, scene.model()));
  }
}

void Feet::measure(const Scene& scene, Ground& ground, double elapsed,
                   std::span<robot::Foot> feet) const noexcept {
  if (feet.empty()) return;
  const mjModel& model = scene.model();
  const mjData& data = scene.data();
  const auto bottom = [&](int geom) { return find_bottom(model, data, geom); };
  for (std::size_t i = 0; i < feet.size(); ++i) {
    robot::Foot& foot = feet[i];
    foot = {.air_time = foot.touches ? 0 : foot.air_time};

    const int lowest = std::ranges::min(geoms_[i], {}, bottom);
    robot::BaseState place;
    mju_copy3(place.position.data(), data.geom_xpos + 3 * lowest);
    double level = 0;
    ground.measure(scene, place, std::array{robot::GroundPoint{}}, {&level, 1});
    foot.height = bottom(lowest) - level;

    std::array<mjtNum, 6> twist;
    mj_objectVelocity(&model, &data, mjOBJ_GEOM, lowest, twist.data(), /*flg_local=*/0);
    mju_copy3(foot.velocity.data(), twist.data() + 3);
  }
  measure_contacts(scene, feet);
  for (robot::Foot& foot : feet) foot.air_time += foot.touches ? 0 : elapsed;
}

void Feet::measure_contacts(const Scene& scene, std::span<robot::Foot> feet) const noexcept {
  const mjModel& model = scene.model();
  const mjData& data = scene.data();
  // A flex has no geom.
  const auto tree = [&](int geom) {
    return geom < 0 ? -1 : model.body_rootid[model.geom_bodyid[geom]];
  };
  for (int id = 0; id < data.ncon; ++id) {
    const mjContact& contact = data.contact[id];
    if (contact.efc_address < 0 || tree(contact.geom[0]) == tree(contact.geom[1])) continue;
    for (std::size_t i = 0; i < feet.size(); ++i) {
      if (std::ranges::find_first_of(geoms_[i], contact.geom) == geoms_[i].end()) continue;
      std::array<mjtNum, 6> wrench;
      mj_contactForce(&model, &data, id, wrench.data());
      feet[i].touches = true;
      feet[i].force += wrench[0];
    }
  }
}

}  // namespace motoric::sim
