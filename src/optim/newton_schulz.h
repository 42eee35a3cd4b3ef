#pragma once

#include <array>

#include "core/array.h"
#include "kernels/memory.h"
#include "optim/arithmetic.h"

namespace motoric::optim {

/// Muon's iteration, which takes all the singular values of a matrix towards 1:
///   X ← X / (‖X‖ + 1e-8);   then, `steps` times,   S = X·Xᵀ,   X ← (a + b·S + c·S²)·X
/// where X is the matrix or its transpose, whichever is wide.
///
/// The factors Z = a + b·S + c·S² are polynomials in the first S, so they commute, and the next S
/// is Z·S·Z. A long X therefore takes several steps at once, by the product of their factors. This
/// is the Gram form of the iteration.
class NewtonSchulz {
 public:
  using Coefficients = std::array<float, 3>;

  /// Has room for a matrix of any of these shapes.
  NewtonSchulz(const std::vector<Shape>& shapes, Arithmetic arithmetic);

  /// The result has the matrix's shape, and lasts until the next call.
  std::span<const float> operator()(std::span<const float> matrix, const Shape& shape,
                                    Coefficients coefficients, std::size_t steps);

 private:
  void iterate(std::size_t rows, std::size_t columns, Coefficients coefficients, std::size_t steps);

  Arithmetic arithmetic_;
  kernels::Memory x_;
  kernels::Memory gram_;
  kernels::Memory factor_;
  kernels::Memory product_;  ///< of the factors so far
  kernels::Memory spare_;
  kernels::Memory packed_;
};

}  // namespace motoric::optim
