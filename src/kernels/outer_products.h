#pragma once

#include <array>
#include <span>

#include "kernels/isa.h"
#include "kernels/team.h"

namespace motoric::kernels {

/// out [rows, columns] = Σ x ⊗ y, over the runs of `rows` and of `columns` floats that three nested
/// loops find. This is xᵀ·y, the gradient of a product's weights, with nothing turned or packed.
struct OuterProducts {
  struct Loop {
    std::size_t count = 1;
    std::size_t x_stride = 0;
    std::size_t y_stride = 0;
  };

  const float* x;
  const float* y;
  std::array<Loop, 3> loops;  ///< the innermost first
  std::size_t rows;
  std::size_t columns;
  Rows out;
};

/// The result is the same, bit for bit, whatever the team.
void sum_outer_products(const Isa& isa, const OuterProducts& products, Team& team) noexcept;

/// As much of that as fits in registers, for some of the terms.
struct OuterTile {
  /// Where its two runs start.
  struct Term {
    std::size_t x;
    std::size_t y;
  };

  const float* x;
  const float* y;  ///< whose runs are read in whole vectors
  std::span<const Term> terms;
  std::size_t columns;
  Rows out;
  bool adds;  ///< to what `out` holds
};

}  // namespace motoric::kernels
