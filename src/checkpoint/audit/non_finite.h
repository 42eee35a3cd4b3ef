#pragma once

#include <cstddef>
#include <span>

#include "core/dtype.h"

namespace motoric {

/// The counterpart of `decode_element`: 0 for a real type.
double decode_imaginary(DType dtype, const std::byte* bytes);

/// Counts the elements of an array that are not finite. A complex one is NaN if either part is.
struct NonFiniteCount {
  std::size_t nans = 0;
  std::size_t infinities = 0;
  std::size_t first = 0;  ///< the index of the first, if there is any
  std::size_t seen = 0;

  bool any() const { return nans + infinities > 0; }
  /// Takes the next elements.
  void add(DType dtype, std::span<const std::byte> elements);
};

}  // namespace motoric
