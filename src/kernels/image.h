#pragma once

#include <cstddef>

#include "kernels/isa.h"
#include "kernels/matmul.h"
#include "kernels/slide.h"

namespace motoric::kernels {

/// Images [count, height, width, channels], and a window that moves over them.
struct ImageWindow {
  std::size_t height;
  std::size_t width;
  std::size_t channels;
  Slide down;
  Slide across;

  bool has_padding() const { return down.padded(0) + across.padded(0) > 0; }
  std::size_t padded_line_size() const { return across.padded(width) * channels; }
  std::size_t padded_size() const { return down.padded(height) * padded_line_size(); }
  /// Where the windows lie in the padded images.
  Windows windows() const;

  /// Copies images into a border of zeros.
  void pad(const float* images, std::size_t count, float* padded, Team& team) const noexcept;
  /// The greatest value in each window, channel by channel. The padding never wins.
  void max_pool(const Isa& isa, const float* images, std::size_t count, float* out,
                Team& team) const noexcept;
  /// Gives each window's `dy` to the first of its pixels that is as great as its `pooled`.
  void max_pool_gradient(const Isa& isa, const float* images, const float* pooled, const float* dy,
                         std::size_t count, float* dx, Team& team) const noexcept;
};

}  // namespace motoric::kernels
