#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/array.h"

namespace motoric::data {

/// What a row of an episode holds.
struct Columns {
  /// One of the `types` of SimDist's `system`.
  struct Signal {
    std::string name;
    Shape shape;       ///< one axis, or a height map's length and width
    double noise = 0;  ///< the deviation with which it is augmented
  };

  std::vector<Signal> proprio;
  std::vector<Signal> extero;  ///< empty if there are cameras, or for a blind robot
  Shape images;                ///< [cameras, rows, columns, 3], or empty
  std::size_t actions = 0;
  std::size_t commands = 0;
  std::vector<std::string> cameras;  ///< their names

  std::size_t proprio_size() const;
  /// Of the map, or of the images.
  std::size_t extero_size() const;
};

/// SimDist's description of a robot's signals: system.yaml, or the `system` of a model_config.yaml.
/// A camera is an entry of `extero_obs` with the `dim` [rows, columns, 3].
struct System {
  std::string name;
  Columns columns;
  std::string text;
};

/// `source` names the text in errors.
System parse_system(std::string text, const std::string& source);

/// `action_noise` is the range of the deviations with which actions were disturbed.
System make_system(const std::string& name, const Columns& columns,
                   std::pair<double, double> action_noise = {});

/// "proprio_obs: gyro [3], joints [12]; 12 actions; 3 commands". Equal for columns that can be
/// mixed.
std::string describe(const Columns& columns);

}  // namespace motoric::data
