#pragma once

#include <string>

#include "core/array.h"

namespace motoric::robot {

/// A run of an observation's elements that belong together.
struct ObservationPart {
  enum class Kind { proprioception, height_map, command };

  std::string name;
  Kind kind = Kind::proprioception;
  /// One axis. A height map has two: its length, which runs fastest, and its width.
  Shape shape;
};

}  // namespace motoric::robot
