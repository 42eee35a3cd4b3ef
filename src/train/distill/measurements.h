#pragma once

#include "core/array.h"
#include "models/model.h"

namespace motoric::train::distill {

/// What a robot logged: a depth image and the measured physics in each row.
struct Measurements {
  /// From a NumPy archive, or from a controller's log.
  explicit Measurements(const std::filesystem::path& path);

  std::size_t rows() const { return depth.shape()[0]; }
  std::string digest() const;
  models::Example example() const;

  std::string file;
  Array depth;     ///< [rows, height, width, 1]
  Array measured;  ///< [rows, privileged values]
};

}  // namespace motoric::train::distill
