#include "sim/film/stage.h"

#include <algorithm>
#include <cmath>

#include "sim/film/anatomy.h"
#include "sim/film/scenery.h"

namespace motoric::sim {
namespace {

constexpr int collision_group = 3;
constexpr int pose_parts = mjSTATE_QPOS | mjSTATE_ACT | mjSTATE_MOCAP_POS | mjSTATE_MOCAP_QUAT;

/// Whether a moving body has a shape in one of the groups that MuJoCo shows by default.
bool has_visible_robot(const mjModel& model) {
  for (int geom = 0; geom < model.ngeom; ++geom) {
    if (moves(model, model.geom_bodyid[geom]) && model.geom_group[geom] < collision_group)
      return true;
  }
  return false;
}

/// The radius of a ball about the centre of mass that holds the shapes of `root` and its limbs.
double measure_robot(const mjModel& model, const mjData& data, int root) {
  double radius = 0.05;
  for (int geom = 0; geom < model.ngeom; ++geom) {
    if (model.body_rootid[model.geom_bodyid[geom]] != root) continue;
    const double distance = mju_dist3(data.geom_xpos + 3 * geom, data.subtree_com + 3 * root);
    radius = std::max(radius, distance + model.geom_rbound[geom]);
  }
  return radius;
}

/// MuJoCo cuts an endless plane into 40,000 squares, which take half the time of a frame. A few
/// large ones look the same, unless a spot light, which is computed at their corners, falls on
/// them.
void coarsen_planes(mjModel& model) {
  const auto is_directional = [](int type) { return type == mjLIGHT_DIRECTIONAL; };
  if (!std::all_of(model.light_type, model.light_type + model.nlight, is_directional)) return;
  for (int geom = 0; geom < model.ngeom; ++geom) {
    mjtNum* size = model.geom_size + 3 * geom;
    const int material = model.geom_matid[geom];
    const bool is_endless = model.geom_type[geom] == mjGEOM_PLANE && size[0] <= 0 && size[1] <= 0;
    if (!is_endless || material < 0 || !model.mat_texuniform[material]) continue;
    size[0] = size[1] = 1000;
    size[2] = 100;
  }
}

mjSpec* dress(const Scene& scene, bool clears_backdrop, bool adds_sun, bool adds_limbs) {
  std::unique_ptr<mjSpec, Release> spec(mj_copySpec(&scene.spec()));
  if (clears_backdrop) clear_backdrop(*spec);
  add_sky(*spec);
  add_floor_tiles(*spec);
  if (adds_sun) add_sun(*spec);
  if (adds_limbs) paint_collision_shapes(*spec);
  return spec.release();
}

}  // namespace

Pose take_pose(const Scene& scene) {
  Pose pose(mj_stateSize(&scene.model(), pose_parts));
  mj_getState(&scene.model(), &scene.data(), pose.data(), pose_parts);
  return pose;
}

Stage::Stage(const Scene& scene, std::optional<int> camera, const VideoFormat& format,
             bool shows_reference)
    : shows_reference_(shows_reference),
      adds_sun_(shows_reference || scene.model().nlight == 0),
      adds_limbs_(!has_visible_robot(scene.model())),
      scene_(dress(scene, shows_reference, adds_sun_, adds_limbs_),
             "the scene, dressed for filming"),
      smoothing_(1 - std::exp(-format.frame_seconds / 0.5)) {
  mjModel& model = scene_.model();
  model.vis.global.offwidth = format.width;
  model.vis.global.offheight = format.height;
  // Software rendering pays for every triangle and every texel of the shadow map.
  const bool has_muscles =  // which are a thousand thin capsules
      std::count(model.actuator_dyntype, model.actuator_dyntype + model.nactuator, mjDYN_MUSCLE) >
      100;
  model.vis.quality.shadowsize = std::min(model.vis.quality.shadowsize, 1024);
  model.vis.quality.numslices = std::min(model.vis.quality.numslices, has_muscles ? 6 : 20);
  model.vis.quality.numstacks = std::min(model.vis.quality.numstacks, has_muscles ? 2 : 10);
  model.vis.quality.numquads = 1;
  coarsen_planes(model);

  mjv_defaultOption(&options_);
  std::ranges::fill(options_.sitegroup, 0);
  options_.geomgroup[collision_group] = adds_limbs_ ? 1 : 0;
  options_.flags[mjVIS_RANGEFINDER] = 0;

  mjv_defaultFreeCamera(&model, &camera_);
  camera_.azimuth = 120;
  camera_.elevation = -14;
  if (const std::optional<int> joint = scene_.free_joint())
    followed_body_ = model.jnt_bodyid[*joint];
  if (camera) {
    camera_.type = mjCAMERA_FIXED;
    camera_.fixedcamid = *camera;
  }

  mjv_defaultScene(&picture_);
  constexpr int spare_shapes = 1000;
  mjv_makeScene(&model, &picture_,
                static_cast<int>(2 * (model.ngeom + model.nbody + model.nwrap)) + spare_shapes);
}

Stage::~Stage() { mjv_freeScene(&picture_); }

void Stage::take_sizes(const mjModel& original) {
  mjModel& model = scene_.model();
  for (int geom = 0; geom < std::min(model.ngeom, original.ngeom); ++geom) {
    if (model.body_weldid[model.geom_bodyid[geom]] == 0) continue;
    mju_copy3(model.geom_size + 3 * geom, original.geom_size + 3 * geom);
    mju_copy3(model.geom_pos + 3 * geom, original.geom_pos + 3 * geom);
  }
}

void Stage::orbit(double azimuth, double elevation, double zoom) {
  camera_.type = mjCAMERA_FREE;
  camera_.azimuth += azimuth;
  camera_.elevation = std::clamp(camera_.elevation + elevation, -89.0, 89.0);
  camera_.distance *= zoom;
}

/// Turns with the body's first heading, and puts the reference to its right in the picture.
void Stage::face_the_pair() {
  const mjtNum* rotation = scene_.data().xmat + 9 * *followed_body_;
  const double azimuth = camera_.azimuth * mjPI / 180 + std::atan2(rotation[3], rotation[0]);
  camera_.azimuth = azimuth * 180 / mjPI;
  camera_.distance *= 0.9;
  const double gap = 0.45 * camera_.distance;
  aside_ = {gap * std::sin(azimuth), -gap * std::cos(azimuth), 0};
}

/// Stays over the robot, but does not bob with its steps.
void Stage::follow() {
  const mjtNum* centre = scene_.data().subtree_com + 3 * *followed_body_;
  if (!has_aimed_) {
    camera_.distance = 3.0 * measure_robot(scene_.model(), scene_.data(), *followed_body_);
    camera_.lookat[2] = centre[2];
    if (shows_reference_) face_the_pair();
    has_aimed_ = true;
  }
  camera_.lookat[0] = centre[0] + aside_[0] / 2;
  camera_.lookat[1] = centre[1] + aside_[1] / 2;
  // Following a fall down would cut off the reference's head.
  if (!shows_reference_) camera_.lookat[2] += smoothing_ * (centre[2] - camera_.lookat[2]);
}

mjvScene& Stage::show(const Pose& pose, std::span<const mjtNum> reference_qpos) {
  mjModel& model = scene_.model();
  mjData& data = scene_.data();
  mj_setState(&model, &data, pose.data(), pose_parts);
  mj_fwdKinematics(&model, &data);
  if (followed_body_) follow();
  // Shadows are cast only near a light's axis, so the sun keeps to what the camera looks at.
  if (adds_sun_)
    mju_addScl3(data.light_xpos, camera_.lookat, data.light_xdir, -2 * model.stat.extent);
  colour_muscles(model, data);
  mjv_updateScene(&model, &data, &options_, nullptr, &camera_, mjCAT_ALL, &picture_);
  for (mjvGeom& shape : std::span(picture_.geoms, picture_.ngeom)) {
    // Decor casts no shadow, and a floor that did would speckle itself.
    if (shape.type == mjGEOM_PLANE) shape.category = mjCAT_DECOR;
  }
  if (adds_limbs_) add_limbs(picture_, model, data);
  if (shows_reference_) add_reference(picture_, model, data, options_, reference_qpos, aside_);
  return picture_;
}

}  // namespace motoric::sim
