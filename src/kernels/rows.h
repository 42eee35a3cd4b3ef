#pragma once

#include <cstddef>

namespace motoric::kernels {

/// Rows of floats, `stride` apart. A stride of 0 repeats one row.
template <class Float>
struct RowsOf {
  Float* data = nullptr;
  std::size_t stride = 0;

  /// The same rows from this row and column on. Absent rows stay absent.
  RowsOf from(std::size_t row, std::size_t column = 0) const {
    return {data == nullptr ? nullptr : data + row * stride + column, stride};
  }
};
using Rows = RowsOf<float>;
using ConstRows = RowsOf<const float>;

}  // namespace motoric::kernels
