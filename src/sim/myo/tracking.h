#pragma once

#include "sim/myo/clip.h"

namespace motoric::sim::myo {

/// The simulated body beside the clip's present frame. Names that end in `_hat` are the clip's.
struct Tracking {
  /// `clip_offset` is where the clip's root stood over the floor when the episode began.
  Tracking(const Body& body, const mjData& state, const Clip& followed, std::size_t t,
           const Vector& clip_offset, bool corrects_w);

  const mjData& data;
  const Clip& clip;
  std::size_t frame;
  Vector offset;  ///< o
  bool corrects_angular_velocity;

  std::span<const double> qpos, qvel, act;
  std::span<const float> qpos_hat, qvel_hat;
  Sites sites, sites_hat;

  /// d = qpos[0:3] − (q̂pos[0:3] − o)
  Vector root_displacement() const;
  /// θ = 2 acos |q · q̂|
  double root_angle() const;
  /// ‖pᵢ − (p̂ᵢ − o)‖
  double site_distance(std::size_t i) const;
  /// The features of site `i` as seen from `origin`, less the clip's.
  Features feature_errors(std::size_t i, std::size_t origin) const;
};

/// The original's measures of one step.
struct TrackingErrors {
  static constexpr std::array names{"err_joint_pos", "err_joint_vel", "err_root_xyz",
                                    "err_root_yaw",  "err_rpos",      "err_site_abs"};
  std::array<double, names.size()> values{};

  static TrackingErrors of(const Tracking& now, const SiteList& sites);
};

}  // namespace motoric::sim::myo
