#include "sim/myo/tracking.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace motoric::sim::myo {
namespace {

double rms_difference(std::span<const double> a, std::span<const float> b) {
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += (a[i] - b[i]) * (a[i] - b[i]);
  return std::sqrt(sum / static_cast<double>(a.size()));
}

double yaw(const Quaternion& q) {
  const double w = q[0], x = q[1], y = q[2], z = q[3];
  return std::atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z));
}

}  // namespace

Tracking::Tracking(const Body& body, const mjData& state, const Clip& followed, std::size_t t,
                   const Vector& clip_offset, bool corrects_w)
    : data(state),
      clip(followed),
      frame(t),
      offset(clip_offset),
      corrects_angular_velocity(corrects_w),
      qpos(state.qpos, body.model().nq),
      qvel(state.qvel, body.model().nv),
      act(state.act, body.model().na),
      qpos_hat(followed.qpos[t]),
      qvel_hat(followed.qvel[t]),
      sites(measure_sites(body, state)),
      sites_hat(followed.sites(t)) {}

Vector Tracking::root_displacement() const {
  return Vector::at(qpos.data()) - (Vector::at(qpos_hat.data()) - offset);
}

double Tracking::root_angle() const {
  const double cosine =
      mju_dot(Quaternion::unit(&qpos[3]).data(), Quaternion::unit(&qpos_hat[3]).data(), 4);
  return 2 * std::acos(std::min(std::abs(cosine), 1.0));
}

double Tracking::site_distance(std::size_t i) const {
  return (sites[i].p - (sites_hat[i].p - offset)).norm();
}

Features Tracking::feature_errors(std::size_t i, std::size_t origin) const {
  const Features own = relate(sites[i], sites[origin], corrects_angular_velocity);
  const Features hat = relate(sites_hat[i], sites_hat[origin], corrects_angular_velocity);
  return {own.P - hat.P, own.A - hat.A, own.W - hat.W, own.V - hat.V};
}

TrackingErrors TrackingErrors::of(const Tracking& now, const SiteList& sites) {
  double squares = 0;
  double distances = 0;
  for (const std::size_t i : sites) {
    squares += std::pow(now.feature_errors(i, sites.front()).P.norm(), 2);
    distances += now.site_distance(i);
  }
  const auto count = static_cast<double>(sites.size());
  const double turn = yaw(Quaternion::unit(&now.qpos[3])) - yaw(Quaternion::unit(&now.qpos_hat[3]));
  return {{rms_difference(now.qpos.subspan(7), now.qpos_hat.subspan(7)),
           rms_difference(now.qvel.subspan(6), now.qvel_hat.subspan(6)),
           now.root_displacement().norm() / std::numbers::sqrt3,
           std::abs(std::remainder(turn, 2 * std::numbers::pi)),
           std::sqrt(squares / (3 * (count - 1))), distances / count}};
}

}  // namespace motoric::sim::myo
