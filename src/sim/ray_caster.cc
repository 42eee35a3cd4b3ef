#include "sim/ray_caster.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/error.h"

namespace motoric::sim {
namespace {

using Vector = std::array<mjtNum, 3>;

/// Half-open ranges of rows and columns.
struct Window {
  std::size_t top = 0, bottom = 0, left = 0, right = 0;
};

/// A pinhole at the origin that looks along −z, with x to the right and y up.
class Pinhole {
 public:
  Pinhole(const mjModel& model, const View& view) : view_(view) {
    const auto rows = static_cast<double>(view.rows);
    const auto columns = static_cast<double>(view.columns);
    const float* sensor = model.cam_sensorsize + 2 * view.camera;
    const float* lens = model.cam_intrinsic + 4 * view.camera;  // focal x, y; principal x, y
    if (sensor[1] > 0) {
      left_ = -(sensor[0] / 2.0 - lens[2]) / lens[0];
      top_ = (sensor[1] / 2.0 - lens[3]) / lens[1];
      pixel_width_ = sensor[0] / (lens[0] * columns);
      pixel_height_ = sensor[1] / (lens[1] * rows);
    } else {
      top_ = std::tan(model.cam_fovy[view.camera] * mjPI / 360);
      left_ = -top_ * columns / rows;
      pixel_width_ = pixel_height_ = 2 * top_ / rows;
    }
  }

  /// Through a pixel's centre. Its z is −1, so a multiple of it is a depth.
  Vector ray(std::size_t row, std::size_t column) const {
    // A ray exactly on the edge between two triangles can miss both, so it is a little aside.
    return {left_ + (static_cast<double>(column) + 0.5 + 1e-8) * pixel_width_,
            top_ - (static_cast<double>(row) + 0.5 + 3.14159e-8) * pixel_height_, -1};
  }

  Window whole() const { return {0, view_.rows, 0, view_.columns}; }

  /// The pixels whose rays may meet a box. Corners i and i ^ 1, i ^ 2 and i ^ 4 share an edge.
  Window cover(const std::array<Vector, 8>& corners) const {
    constexpr double endless = std::numeric_limits<double>::infinity();
    std::array low{endless, endless};
    std::array high{-endless, -endless};
    const auto include = [&](double x, double y, double depth) {
      const std::array at{(top_ - y / depth) / pixel_height_, (x / depth - left_) / pixel_width_};
      for (std::size_t k = 0; k < 2; ++k) {
        low[k] = std::min(low[k], at[k]);
        high[k] = std::max(high[k], at[k]);
      }
    };
    if (std::ranges::all_of(corners, [&](const Vector& c) { return -c[2] > view_.far; })) return {};
    for (std::size_t i = 0; i < corners.size(); ++i) {
      const Vector& a = corners[i];
      if (-a[2] < view_.near) continue;
      include(a[0], a[1], -a[2]);
      for (const std::size_t edge : {1, 2, 4}) {
        const Vector& b = corners[i ^ edge];
        if (-b[2] >= view_.near) continue;
        const double cut = (-a[2] - view_.near) / (b[2] - a[2]);
        include(std::lerp(a[0], b[0], cut), std::lerp(a[1], b[1], cut), view_.near);
      }
    }
    const auto index = [](double at, std::size_t count) {
      return static_cast<std::size_t>(std::clamp(at, 0.0, static_cast<double>(count)));
    };
    return {index(low[0] + 0.499, view_.rows), index(high[0] + 0.501, view_.rows),
            index(low[1] + 0.499, view_.columns), index(high[1] + 0.501, view_.columns)};
  }

 private:
  const View& view_;
  // On the plane z = −1.
  double left_, top_, pixel_width_, pixel_height_;
};

/// A geom as a camera sees it.
class Target {
 public:
  struct Hit {
    double depth;
    double facing;
  };

  Target(const mjModel& model, const mjData& data, const View& view, int geom)
      : model_(model),
        data_(data),
        view_(view),
        geom_(geom),
        eye_(data.cam_xpos + 3 * view.camera),
        axes_(data.cam_xmat + 9 * view.camera) {
    Vector offset{};
    mju_sub3(offset.data(), data.geom_xpos + 3 * geom, eye_);
    mju_mulMatTVec3(position_.data(), axes_, offset.data());
    mju_mulMatTMat(rotation_.data(), axes_, data.geom_xmat + 9 * geom, 3, 3, 3);
  }

  bool is_plane() const { return model_.geom_type[geom_] == mjGEOM_PLANE; }

  std::array<Vector, 8> corners() const {
    const mjtNum* box = model_.geom_aabb + 6 * geom_;  // the centre, then the half-sizes
    std::array<Vector, 8> corners{};
    for (std::size_t i = 0; i < corners.size(); ++i) {
      Vector local{};
      for (std::size_t k = 0; k < 3; ++k) local[k] = box[k] + ((i >> k & 1) ? 1 : -1) * box[3 + k];
      mju_mulMatVec3(corners[i].data(), rotation_.data(), local.data());
      mju_addTo3(corners[i].data(), position_.data());
    }
    return corners;
  }

  /// Written out, since a plane may fill the picture. It ends at its drawn size, if it has one.
  std::optional<Hit> meet_plane(const Vector& ray) const {
    const auto along = [&](std::size_t axis, const Vector& v) {
      return rotation_[axis] * v[0] + rotation_[3 + axis] * v[1] + rotation_[6 + axis] * v[2];
    };
    const double approach = along(2, ray);
    if (approach >= 0) return std::nullopt;
    const double depth = along(2, position_) / approach;
    if (depth < view_.near) return std::nullopt;
    for (std::size_t axis = 0; axis < 2; ++axis) {
      const double half = model_.geom_size[3 * geom_ + axis];
      if (half > 0 && std::abs(depth * along(axis, ray) - along(axis, position_)) > half)
        return std::nullopt;
    }
    return Hit{depth, -approach};
  }

  /// The nearest face that is turned to the camera, so that a camera inside a geom sees out of it.
  std::optional<Hit> meet_solid(const Vector& ray) const {
    constexpr int most_inner_faces = 8;
    Vector direction{};
    mju_mulMatVec3(direction.data(), axes_, ray.data());
    double depth = view_.near;
    for (int face = 0; face < most_inner_faces; ++face, depth += 1e-7) {
      Vector start{};
      Vector normal{};
      mju_addScl3(start.data(), eye_, direction.data(), depth);
      const double further = distance(start.data(), direction.data(), normal.data());
      if (further < 0) break;
      depth += further;
      if (const double facing = -mju_dot3(normal.data(), direction.data()); facing >= 0)
        return Hit{depth, facing};
    }
    return std::nullopt;
  }

 private:
  /// In lengths of `direction`, or −1.
  double distance(const mjtNum* start, const mjtNum* direction, mjtNum* normal) const {
    const int type = model_.geom_type[geom_];
    if (type == mjGEOM_HFIELD)
      return mj_rayHfield(&model_, &data_, geom_, start, direction, normal);
    if (type == mjGEOM_MESH) return mj_rayMesh(&model_, &data_, geom_, start, direction, normal);
    return mju_rayGeom(data_.geom_xpos + 3 * geom_, data_.geom_xmat + 9 * geom_,
                       model_.geom_size + 3 * geom_, start, direction, type, normal);
  }

  const mjModel& model_;
  const mjData& data_;
  const View& view_;
  int geom_;
  const mjtNum* eye_;
  const mjtNum* axes_;
  // In the camera's frame.
  Vector position_{};
  std::array<mjtNum, 9> rotation_{};
};

/// As MuJoCo draws it: the material's, unless the geom has a colour other than the default.
const float* find_rgba(const mjModel& model, int geom) {
  constexpr std::array unset{0.5F, 0.5F, 0.5F, 1.0F};
  const float* own = model.geom_rgba + 4 * geom;
  const int material = model.geom_matid[geom];
  return material >= 0 && std::equal(unset.begin(), unset.end(), own)
             ? model.mat_rgba + 4 * material
             : own;
}

bool is_shown(const mjModel& model, const View& view, int geom) {
  return view.groups[std::clamp(model.geom_group[geom], 0, mjNGROUP - 1)] &&
         find_rgba(model, geom)[3] > 0;
}

void check_room(const View& view, std::size_t channels, std::span<const float> image) {
  if (image.size() == view.rows * view.columns * channels) return;
  fail("an image of {}x{}x{} cannot be written to {} values", view.rows, view.columns, channels,
       image.size());
}

}  // namespace

std::optional<std::string> RayCaster::find_problem(const mjModel& model, const View& view) {
  if (model.cam_projection[view.camera] != mjPROJ_PERSPECTIVE)
    return "is orthographic; give it a perspective, as a real camera has";
  bool sees_anything = false;
  for (int geom = 0; geom < model.ngeom; ++geom) {
    if (!is_shown(model, view, geom)) continue;
    if (model.geom_type[geom] == mjGEOM_SDF)
      return "cannot see a geom of type sdf; leave its group out of 'groups', and show a mesh";
    sees_anything = true;
  }
  if (!sees_anything) return "has no visible geom in its groups; list the scene's in 'groups'";
  return std::nullopt;
}

void RayCaster::pose(const Scene& scene) {
  const mjModel& model = scene.model();
  if (!data_) data_.reset(mj_makeData(&model));
  mj_copyState(&model, &scene.data(), data_.get(),
               mjSTATE_QPOS | mjSTATE_MOCAP_POS | mjSTATE_MOCAP_QUAT);
  mj_kinematics(&model, data_.get());
  mj_comPos(&model, data_.get());  // for a camera that tracks a centre of mass
  mj_camlight(&model, data_.get());
}

void RayCaster::cast(const Scene& scene, const View& view) {
  pose(scene);
  depths_.assign(view.rows * view.columns, view.far);
  surfaces_.assign(depths_.size(), {});
  const mjModel& model = scene.model();
  const Pinhole pinhole(model, view);
  for (int geom = 0; geom < model.ngeom; ++geom) {
    if (!is_shown(model, view, geom)) continue;
    const Target target(model, *data_, view, geom);
    const bool is_plane = target.is_plane();
    const Window window = is_plane ? pinhole.whole() : pinhole.cover(target.corners());
    for (std::size_t row = window.top; row < window.bottom; ++row) {
      for (std::size_t column = window.left; column < window.right; ++column) {
        const Vector ray = pinhole.ray(row, column);
        const auto hit = is_plane ? target.meet_plane(ray) : target.meet_solid(ray);
        const std::size_t pixel = row * view.columns + column;
        if (!hit || hit->depth >= depths_[pixel]) continue;
        depths_[pixel] = hit->depth;
        surfaces_[pixel] = {geom, hit->facing};
      }
    }
  }
}

void RayCaster::depth(const Scene& scene, const View& view, std::span<float> image) {
  check_room(view, 1, image);
  cast(scene, view);
  std::ranges::copy(depths_, image.begin());
}

void RayCaster::colour(const Scene& scene, const View& view, std::span<float> image) {
  constexpr double ambient = 0.35;
  check_room(view, 3, image);
  cast(scene, view);
  const Pinhole pinhole(scene.model(), view);
  std::ranges::fill(image, 0.0F);
  for (std::size_t pixel = 0; pixel < surfaces_.size(); ++pixel) {
    const auto [geom, facing] = surfaces_[pixel];
    if (geom < 0) continue;
    const Vector ray = pinhole.ray(pixel / view.columns, pixel % view.columns);
    const double light = ambient + (1 - ambient) * facing / mju_norm3(ray.data());
    const float* rgba = find_rgba(scene.model(), geom);
    for (std::size_t k = 0; k < 3; ++k)
      image[3 * pixel + k] =
          static_cast<float>(std::round(255 * std::clamp(light * rgba[k], 0.0, 1.0)));
  }
}

}  // namespace motoric::sim
