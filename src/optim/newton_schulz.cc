#include "optim/newton_schulz.h"

#include <algorithm>
#include <cmath>

#include "kernels/matmul.h"
#include "kernels/transpose.h"

namespace motoric::optim {

using kernels::Packing;

NewtonSchulz::NewtonSchulz(const std::vector<Shape>& shapes, Arithmetic arithmetic) : arithmetic_(arithmetic) {
  std::size_t square = 0;
  std::size_t packed = 0;
  for (const Shape& shape : shapes) {
    const auto [rows, columns] = std::minmax(shape[0], shape[1]);
    square = std::max(square, rows * rows);
    packed = std::max({packed, Packing{&arithmetic.isa, rows, columns}.size(), Packing{&arithmetic.isa, columns, rows}.size()});
  }
  x_ = kernels::Memory(packed);
  gram_ = kernels::Memory(square);
  factor_ = kernels::Memory(square);
  packed_ = kernels::Memory(packed);
}

std::span<const float> NewtonSchulz::operator()(std::span<const float> matrix, const Shape& shape, Coefficients coefficients, std::size_t steps) {
  const auto& [team, isa] = arithmetic_;
  const auto [rows, columns] = std::minmax(shape[0], shape[1]);
  const bool is_tall = shape[0] > shape[1];
  const std::span x(x_.data(), matrix.size());

  if (is_tall) kernels::transpose(isa, {matrix.data(), rows}, columns, rows, {x.data(), columns}, team);
  arithmetic_.scale(1 / (std::sqrt(arithmetic_.dot(matrix, matrix)) + 1e-8), is_tall ? x : matrix, x);
  for (std::size_t step = 0; step < steps; ++step) iterate(rows, columns, coefficients);
  if (!is_tall) return x;
  kernels::transpose(isa, {x.data(), columns}, rows, columns, {packed_.data(), rows}, team);
  return {packed_.data(), x.size()};
}

// Two of the three products are symmetric, so only half of each is computed.
void NewtonSchulz::iterate(std::size_t rows, std::size_t columns, Coefficients coefficients) {
  const auto [a, b, c] = coefficients;
  float* const x = x_.data();
  const std::span gram(gram_.data(), rows * rows);
  const std::span factor(factor_.data(), rows * rows);
  const auto add_to_diagonal = [&](float value) {
    for (std::size_t i = 0; i < factor.size(); i += rows + 1) factor[i] += value;
  };
  // out = left·right. The right factor is read only while it is packed, so `out` may be the same.
  const auto multiply = [&](const float* left, const Packing& packing, auto pack, const float* right, std::size_t stride, float* out, bool is_symmetric) {
    (packing.*pack)({right, stride}, packed_.data(), arithmetic_.team);
    kernels::matmul(packing, {.rows = rows, .x = {left, packing.depth}, .weights = packed_.data(), .out = {out, packing.columns}, .is_symmetric = is_symmetric}, arithmetic_.team);
  };
  const kernels::Isa* const isa = &arithmetic_.isa;

  multiply(x, {isa, columns, rows}, &Packing::pack_columns, x, columns, gram.data(), true);
  arithmetic_.scale(c, gram, factor);
  add_to_diagonal(b);
  multiply(gram.data(), {isa, rows, rows}, &Packing::pack_rows, factor.data(), rows, factor.data(), true);
  add_to_diagonal(a);
  multiply(factor.data(), {isa, rows, columns}, &Packing::pack_rows, x, columns, x, false);
}

}  // namespace motoric::optim
