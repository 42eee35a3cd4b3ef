#pragma once

#include <cstddef>
#include <optional>

#include "kernels/packing.h"

namespace motoric::kernels {

/// For a convolution, whose rows of x are the windows of padded images, read where they lie. The
/// windows along one line of an image are `x.stride` apart.
struct Windows {
  std::size_t per_line;
  std::size_t lines;  ///< of windows, in each image
  std::size_t line_stride;
  std::size_t image_stride;
  /// A window is this many runs of pixels, `segment_stride` apart.
  std::size_t segments;
  std::size_t segment_stride;
};

/// out = activation(x·weights + bias + addend); the last three may be absent.
struct Product {
  std::size_t rows;
  ConstRows x;           ///< in words, if the format narrows it
  const float* weights;  ///< packed
  const float* bias = nullptr;
  ConstRows addend;
  std::optional<Op> activation;
  Rows out;
  const Windows* windows = nullptr;
  /// The caller knows it to be, which saves half of the work.
  bool is_symmetric = false;
  bool adds = false;  ///< to what `out` holds, in the place of the bias
  Rows scratch;       ///< a row for each thread, if the format asks for any
  ConstRows terms;    ///< for whole numbers: the scale and the zero of each row, or of each image
};

/// The floats that a product needs for each thread.
std::size_t matmul_scratch(const Packing& packing);

/// A result is the same, bit for bit, whatever the team and (unless it is mirrored) the other rows.
void matmul(const Packing& packing, const Product& product, Team& team) noexcept;

}  // namespace motoric::kernels
