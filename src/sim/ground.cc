#include "sim/ground.h"

#include <algorithm>
#include <array>

#include "robot/height_map.h"
#include "sim/scene.h"

namespace motoric::sim {
namespace {

// A ray exactly on the edge between two triangles can miss both, and round grids over round
// terrain put many there. So each is moved aside by nanometres, in a direction that no grid has.
constexpr robot::GroundPoint nudge{1e-9, 3.14159e-9};

bool is_scenery(const mjModel& model, int body, std::span<const int> robot_joints) {
  const auto shares_its_tree = [&](int joint) {
    return model.body_rootid[model.jnt_bodyid[joint]] == model.body_rootid[body];
  };
  if (std::ranges::any_of(robot_joints, shares_its_tree)) return false;
  return !moves(model, body);
}

}  // namespace

std::vector<bool> find_colliding_geoms(const mjModel& model) {
  std::vector<bool> collides(model.ngeom);
  for (int geom = 0; geom < model.ngeom; ++geom) {
    collides[geom] = model.geom_contype[geom] != 0 || model.geom_conaffinity[geom] != 0;
  }
  for (int pair = 0; pair < model.npair; ++pair) {
    collides[model.pair_geom1[pair]] = true;
    collides[model.pair_geom2[pair]] = true;
  }
  return collides;
}

// mj_ray sees what is drawn, not what collides: it passes through transparent geoms, and ends a
// plane at its drawn size. So it is shown a model in which the ground alone is opaque, and planes
// are endless.
Ground::Ground(const mjModel& model, std::span<const int> robot_joints)
    : materials_(model.ngeom, -1),
      colours_(4 * model.ngeom),
      sizes_(model.geom_size, model.geom_size + 3 * model.ngeom) {
  const std::vector<bool> collides = find_colliding_geoms(model);
  for (int geom = 0; geom < model.ngeom; ++geom) {
    const bool is_ground =
        collides[geom] && is_scenery(model, model.geom_bodyid[geom], robot_joints);
    colours_[4 * geom + 3] = is_ground ? 1 : 0;
    if (model.geom_type[geom] == mjGEOM_PLANE) mju_zero3(sizes_.data() + 3 * geom);
  }
}

void Ground::measure(const Scene& scene, const robot::BaseState& base,
                     std::span<const robot::GroundPoint> points,
                     std::span<double> heights) noexcept {
  if (points.empty()) return;
  mjModel view = scene.model();
  view.geom_matid = materials_.data();
  view.geom_rgba = colours_.data();
  view.geom_size = sizes_.data();

  constexpr std::array<mjtNum, 3> down{0, 0, -1};
  constexpr double length = 2 * reach;
  const robot::YawFrame frame(base);
  for (std::size_t i = 0; i < points.size(); ++i) {
    const auto [x, y] = frame.to_world(points[i]);
    const std::array<mjtNum, 3> start{x + nudge.x, y + nudge.y, base.position[2] + reach};
    const mjtNum distance =
        mj_ray(&view, &scene.data(), start.data(), down.data(), /*geomgroup=*/nullptr,
               /*flg_static=*/true, /*bodyexclude=*/-1, /*geomid=*/nullptr, /*normal=*/nullptr);
    heights[i] = start[2] - (distance < 0 ? length : std::min(distance, length));
  }
}

}  // namespace motoric::sim
