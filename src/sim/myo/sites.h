#pragma once

#include "sim/myo/body.h"
#include "sim/myo/vectors.h"

namespace motoric::sim::myo {

/// A mimic site's pose and velocity, in the world's axes.
struct Site {
  Vector p;
  Rotation R;
  Vector w;  ///< ω
  Vector v;

  /// `cvel` is MuJoCo's: the angular velocity of the site's body, and the linear velocity of its
  /// point that lies at `centre`.
  template <class Number>
  static Site from(const Number* position, const Number* rotation, const Number* cvel,
                   const Number* centre) {
    const Vector p = Vector::at(position);
    const Vector w = Vector::at(cvel);
    return {p, Rotation::at(rotation), w, Vector::at(cvel + 3) + cross(w, p - Vector::at(centre))};
  }
};

using Sites = std::array<Site, site_count>;

/// As MuJoCo last computed them, which after mj_step is one physics step ago.
Sites measure_sites(const Body& body, const mjData& data);

/// How a site stands to another, usually the pelvis's.
struct Features {
  Vector P;  ///< position
  Vector A;  ///< orientation
  Vector W;  ///< angular velocity
  Vector V;  ///< linear velocity
};

/// W and V are no physical relative velocities, but trained weights depend on them as they are.
Features relate(const Site& site, const Site& origin, bool corrects_angular_velocity);

}  // namespace motoric::sim::myo
