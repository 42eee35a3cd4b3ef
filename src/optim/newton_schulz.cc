#include "optim/newton_schulz.h"

#include <algorithm>
#include <cmath>

#include "kernels/matmul.h"
#include "kernels/transpose.h"

namespace motoric::optim {

using kernels::Packing;

namespace {

/// The most steps to take from one Gram matrix. Each magnifies its rounding errors by a² ≈ 12, so
/// after three they are as large as those of the plain iteration. A square has nothing to gain.
std::size_t longest_run(std::size_t rows, std::size_t columns) {
  return 4 * columns >= 5 * rows ? 3 : 1;
}

}  // namespace

NewtonSchulz::NewtonSchulz(const std::vector<Shape>& shapes, Arithmetic arithmetic)
    : arithmetic_(arithmetic) {
  std::size_t square = 0;
  std::size_t long_square = 0;
  std::size_t packed = 0;
  for (const Shape& shape : shapes) {
    const auto [rows, columns] = std::minmax(shape[0], shape[1]);
    square = std::max(square, rows * rows);
    if (longest_run(rows, columns) > 1) long_square = std::max(long_square, rows * rows);
    packed = std::max({packed, Packing{&arithmetic.isa, rows, columns}.size(),
                       Packing{&arithmetic.isa, columns, rows}.size()});
  }
  x_ = kernels::Memory(packed);
  gram_ = kernels::Memory(square);
  factor_ = kernels::Memory(square);
  product_ = kernels::Memory(long_square);
  spare_ = kernels::Memory(long_square);
  packed_ = kernels::Memory(packed);
}

std::span<const float> NewtonSchulz::operator()(std::span<const float> matrix, const Shape& shape,
                                                Coefficients coefficients, std::size_t steps) {
  const auto& [team, isa] = arithmetic_;
  const auto [rows, columns] = std::minmax(shape[0], shape[1]);
  const bool is_tall = shape[0] > shape[1];
  const std::span x(x_.data(), matrix.size());

  if (is_tall)
    kernels::transpose(isa, {matrix.data(), rows}, columns, rows, {x.data(), columns}, team);
  arithmetic_.scale(1 / (std::sqrt(arithmetic_.dot(matrix, matrix)) + 1e-8), is_tall ? x : matrix,
                    x);
  const auto runs = kernels::Split::into_runs_of(longest_run(rows, columns), steps);
  for (std::size_t run = 0; run < runs.count(); ++run)
    iterate(rows, columns, coefficients, runs[run].size);
  if (!is_tall) return x;
  kernels::transpose(isa, {x.data(), columns}, rows, columns, {packed_.data(), rows}, team);
  return {packed_.data(), x.size()};
}

// All the products but the last are symmetric, so only half of each is computed.
void NewtonSchulz::iterate(std::size_t rows, std::size_t columns, Coefficients coefficients,
                           std::size_t steps) {
  const auto [a, b, c] = coefficients;
  kernels::Team& team = arithmetic_.team;
  const std::size_t size = rows * rows;
  float* const x = x_.data();
  float* const gram = gram_.data();
  float* factor = factor_.data();
  float* product = product_.data();
  float* const spare = spare_.data();

  Packing right{};  // is read only while it is packed, so a product may overwrite it
  const auto pack = [&](const float* matrix, std::size_t width) {
    right = {&arithmetic_.isa, rows, width};
    right.pack_rows({matrix, width}, packed_.data(), team);
  };
  const auto multiply = [&](const float* left, float* out) {
    kernels::matmul(right,
                    {.rows = rows,
                     .x = {left, right.depth},
                     .weights = packed_.data(),
                     .out = {out, right.columns},
                     .is_symmetric = out != x},
                    team);
  };
  const auto add_to_diagonal = [&](float value) {
    for (std::size_t i = 0; i < size; i += rows + 1) factor[i] += value;
  };

  right = {&arithmetic_.isa, columns, rows};
  right.pack_columns({x, columns}, packed_.data(), team);
  multiply(x, gram);
  for (std::size_t step = 0; step < steps; ++step) {
    arithmetic_.scale(c, {gram, size}, {factor, size});
    add_to_diagonal(b);
    pack(factor, rows);
    multiply(gram, factor);
    add_to_diagonal(a);

    if (steps > 1) pack(factor, rows);
    if (step + 1 < steps) {
      multiply(gram, spare);
      multiply(spare, gram);
    }
    if (step > 0) multiply(product, factor);
    std::swap(product, factor);
  }
  pack(x, columns);
  multiply(product, x);
}

}  // namespace motoric::optim
