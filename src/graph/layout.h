#pragma once

#include <optional>

#include "graph/dim.h"
#include "kernels/strided.h"

namespace motoric::graph {

/// Where an array's elements lie in a buffer. Slicing, transposing, broadcasting and most reshaping
/// change only this, and move nothing.
struct Layout {
  Dims shape;
  Dims strides;
  Dims offset;  ///< terms to add up

  /// Row-major, without gaps.
  static Layout dense(const Dims& shape);
  bool is_dense() const;

  /// The same elements in the same order, with as few axes as there can be, but at least one.
  Layout merged() const;
  /// Nothing if the elements would have to move.
  std::optional<Layout> reshaped(const Dims& to) const;
  /// By NumPy's rule, which the shapes must obey.
  Layout broadcast(const Dims& to) const;

  const float* first(const float* buffer, const Sizes& sizes) const noexcept;
  /// Only for a merged layout.
  kernels::Strided locate(const float* buffer, const Sizes& sizes) const noexcept;
};

}  // namespace motoric::graph
