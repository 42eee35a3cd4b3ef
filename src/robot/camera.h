#pragma once

#include <cstddef>
#include <string>

namespace motoric::robot {

/// A camera that a policy sees through. Its image is [rows, columns, channels], with row 0 at the
/// top.
struct Camera {
  enum class Kind {
    depth,   ///< one channel, scaled as the task says
    colour,  ///< red, green and blue, as whole numbers from 0 to 255
  };

  std::string name;
  Kind kind = Kind::depth;
  std::size_t rows = 0;
  std::size_t columns = 0;

  std::size_t channels() const { return kind == Kind::depth ? 1 : 3; }
  std::size_t size() const { return rows * columns * channels(); }
};

}  // namespace motoric::robot
