#pragma once

#include <cstddef>

namespace motoric::kernels {

/// How a window moves along one axis of an image, with padding before and after it.
struct Slide {
  std::size_t size = 1;
  std::size_t stride = 1;
  std::size_t before = 0;
  std::size_t after = 0;

  std::size_t padded(std::size_t length) const { return before + length + after; }
  /// A remainder that is too short for a window is dropped.
  std::size_t positions(std::size_t length) const { return (padded(length) - size) / stride + 1; }
};

}  // namespace motoric::kernels
