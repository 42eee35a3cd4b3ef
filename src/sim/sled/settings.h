#pragma once

#include <array>

#include "core/settings.h"
#include "robot/layered_keys.h"
#include "sim/carried_files.h"

namespace motoric::sim::sled {

/// What `--set` and a recipe may change of the sled task.
struct Settings {
  using Size = std::array<std::size_t, 2>;  ///< rows and columns

  /// The true friction over that which the sled's width suggests. Each episode draws it from
  /// between these two.
  std::array<double, 2> friction_scale{1, 1};
  Size depth_size{64, 64};
  Size colour_size{32, 32};
  /// The cameras show the sled and the load of another episode.
  bool wrong_image = false;

  static const robot::Names& keys();
  /// Those that a checkpoint was trained with, if it was trained on the sled.
  static std::optional<Settings> carried_by(const Checkpoint& checkpoint);

  /// The defaults, but for the images' sizes, which belong to the policy.
  Settings in_plain_world() const { return {.depth_size = depth_size, .colour_size = colour_size}; }
  /// With those of `keys` that are given in their place.
  Settings changed_by(const robot::LayeredKeys& given) const;
  /// As a file would have it: "0.7" or "[0.6,1.1]".
  std::string show_friction_scale() const;
  Json to_json() const;
  CarriedFiles carried_files() const;
};

}  // namespace motoric::sim::sled
