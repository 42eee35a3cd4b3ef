#pragma once

#include <array>

#include "sim/myo/config.h"
#include "sim/scene.h"

namespace motoric::sim::myo {

inline constexpr std::size_t site_count = 17;
/// Of the mimic sites, in the order of the observation. The first is on the pelvis.
const robot::Names& site_names();

/// The model of the package musclemimic-models, edited as MuscleMimic edits it, and compiled.
class Body {
 public:
  /// Without a `scene`, it is looked for in $MOTORIC_MYOFULLBODY, and then where `make` installs
  /// it.
  Body(const BodyConfig& config, const std::filesystem::path& scene);

  /// For each thread's scene to share.
  const Scene& scene() const { return scene_; }
  const mjModel& model() const { return scene_.model(); }
  mjOption options(const PhysicsConfig& physics, Purpose purpose) const;

  /// The package's, or "unknown" for a scene outside one.
  const std::string& version() const { return version_; }
  /// Whether two couplings of the left knee are negated, as they are from version 1.0.6 on.
  bool has_other_knee_signs() const { return has_other_knee_signs_; }

  const std::array<int, site_count>& site_ids() const { return site_ids_; }
  /// Places in `sensordata`: the right foot and toes, then the left.
  const std::array<int, 4>& touch_addresses() const { return touch_addresses_; }

 private:
  std::filesystem::path path_;
  std::string version_;
  Scene scene_;
  bool has_other_knee_signs_ = false;
  std::array<int, site_count> site_ids_{};
  std::array<int, 4> touch_addresses_{};
};

}  // namespace motoric::sim::myo
