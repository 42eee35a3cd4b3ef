#pragma once

#include "kernels/matmul.h"

namespace motoric::kernels {

/// A large product as seven products of halves in the place of eight, by Winograd's form of
/// Strassen's method. It is for a matrix that has to be packed at each call anyway.
///
/// A result is the same, bit for bit, whatever the team. But its rounding, and any NaN, come from
/// the other half of the rows and columns too, so no product by constant weights is computed this
/// way.
class Strassen {
 public:
  /// All three sizes must be even.
  Strassen(const Isa& isa, std::size_t rows, std::size_t depth, std::size_t columns)
      : rows_(rows / 2), half_{&isa, depth / 2, columns / 2} {}

  static bool is_worthwhile(std::size_t rows, std::size_t depth, std::size_t columns);

  /// In floats.
  std::size_t workspace_size() const;

  /// `matrix` stands for the product's weights. It holds their rows, or else their columns.
  void multiply(const Product& product, ConstRows matrix, bool is_transposed, float* workspace,
                Team& team) const noexcept;

 private:
  std::size_t rows_;
  Packing half_;
};

}  // namespace motoric::kernels
