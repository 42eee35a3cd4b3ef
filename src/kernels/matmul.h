#pragma once

#include <cstddef>
#include <optional>

#include "kernels/isa.h"
#include "kernels/team.h"

namespace motoric::kernels {

/// How a [depth, columns] matrix of weights is laid out for an instruction set: in panels of a few
/// vectors' worth of columns, each of which a tile reads from front to back. The last panel may be
/// narrower, and is padded with zeros to whole vectors.
struct Packing {
  const Isa* isa;
  std::size_t depth;
  std::size_t columns;
  /// The weights were bfloat16, and are packed as such. A product widens a block of them at a time.
  bool is_narrow = false;

  std::size_t panel_count() const;
  std::size_t panel_stride() const;  ///< in weights
  std::size_t size() const;          ///< in floats
  /// The floats that a product needs for each thread.
  std::size_t scratch_size() const;
  void pack(const float* matrix, float* packed) const;
  /// The same for a wide matrix that changes from call to call, and is given by rows or by columns.
  void pack_rows(ConstRows rows, float* packed, Team& team) const noexcept;
  void pack_columns(ConstRows transposed, float* packed, Team& team) const noexcept;
};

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
  ConstRows x;
  const float* weights;  ///< packed
  const float* bias = nullptr;
  ConstRows addend;
  std::optional<Op> activation;
  Rows out;
  const Windows* windows = nullptr;
  /// The caller knows it to be, which saves half of the work.
  bool is_symmetric = false;
  bool adds = false;  ///< to what `out` holds, in the place of the bias
  Rows scratch;       ///< a row for each thread, if the packing asks for any
};

/// A result is the same, bit for bit, whatever the team and (unless it is mirrored) the other rows.
void matmul(const Packing& packing, const Product& product, Team& team) noexcept;

}  // namespace motoric::kernels
