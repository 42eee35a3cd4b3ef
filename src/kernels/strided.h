#pragma once

#include <array>
#include <cstddef>

#include "kernels/rows.h"

namespace motoric::kernels {

constexpr std::size_t max_rank = 8;

/// An array of at least one axis, wherever its elements lie. A stride of 0 repeats them.
struct Strided {
  const float* data;
  std::size_t rank;
  std::array<std::size_t, max_rank> sizes;
  std::array<std::size_t, max_rank> strides;

  bool is_contiguous() const { return rank == 1 && strides[0] == 1; }
  bool is_uniform() const { return rank == 1 && strides[0] == 0; }
};

/// Reads a strided array in row-major order, from any element on.
class Cursor {
 public:
  Cursor(const Strided& array, std::size_t first) noexcept;

  /// Copies the next `count` elements, which must exist.
  void read(float* out, std::size_t count) noexcept;
  void read(Rows out, std::size_t rows, std::size_t columns) noexcept;

 private:
  void walk(float* out, std::size_t count) noexcept;

  const Strided& array_;
  std::size_t offset_ = 0;
  std::array<std::size_t, max_rank> position_{};
};

}  // namespace motoric::kernels
