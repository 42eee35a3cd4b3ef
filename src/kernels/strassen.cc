#include "kernels/strassen.h"

#include <algorithm>
#include <utility>

#include "kernels/memory.h"
#include "kernels/split.h"

namespace motoric::kernels {
namespace {

// Below this, the sums cost more than the eighth product.
constexpr std::size_t least_size = 640;

struct Block {
  float* data;
  std::size_t stride;

  operator Rows() const { return {data, stride}; }
  operator ConstRows() const { return {data, stride}; }
};

/// Rows that lie an odd number of cache lines apart spread over all the cache's sets.
std::size_t stride_for(std::size_t columns) {
  return (divide_up(columns, cache_line_floats) | 1U) * cache_line_floats;
}

/// out = x + sign·y, for blocks of one size.
struct Adder {
  const Isa& isa;
  Team& team;
  std::size_t rows;
  std::size_t columns;

  void operator()(Rows out, ConstRows x, float sign, ConstRows y) const {
    const Split bands = Split::into_runs_of(divide_up(1 << 14, columns), rows);
    team.for_each(bands.count(), [&](std::size_t band, std::size_t) {
      for (std::size_t row = bands[band].begin; row < bands[band].end(); ++row) {
        isa.blend(1, x.from(row).data, sign, y.from(row).data, out.from(row).data, columns);
      }
    });
  }
};

}  // namespace

bool Strassen::is_worthwhile(std::size_t rows, std::size_t depth, std::size_t columns) {
  return std::min({rows, depth, columns}) >= least_size && (rows | depth | columns) % 2 == 0;
}

std::size_t Strassen::workspace_size() const {
  return 4 * half_.panel_count() * half_.panel_stride() +
         rows_ * (stride_for(half_.depth) + 2 * stride_for(half_.columns));
}

// With S₁ = A₂₁ + A₂₂, S₂ = S₁ − A₁₁, T₁ = B₁₂ − B₁₁, T₂ = B₂₂ − T₁ and U = A₁₁·B₁₁ + S₂·T₂:
//   C₁₁ = A₁₁·B₁₁ + A₁₂·B₂₁                 C₁₂ = U + S₁·T₁ + (A₁₂ − S₂)·B₂₂
//   V = U + (A₁₁ − A₂₁)·(B₂₂ − B₁₂)
//   C₂₁ = V + A₂₂·(B₂₁ − T₂)                C₂₂ = V + S₁·T₁
// All of B's quarters are packed alike, so they are summed as they are packed, each in the place of
// one that is no longer needed.
void Strassen::multiply(const Product& product, ConstRows matrix, bool is_transposed,
                        float* workspace, Team& team) const noexcept {
  const Isa& isa = *half_.isa;
  const std::size_t depth = half_.depth;
  const std::size_t columns = half_.columns;
  const auto take = [&](std::size_t rows, std::size_t stride) {
    return Block{std::exchange(workspace, workspace + rows * stride), stride};
  };
  const auto pack = [&](std::size_t i, std::size_t j) {
    const Block packed = take(half_.panel_count(), half_.panel_stride());
    if (is_transposed) {
      half_.pack_columns(matrix.from(j * columns, i * depth), packed.data, team);
    } else {
      half_.pack_rows(matrix.from(i * depth, j * columns), packed.data, team);
    }
    return packed;
  };
  const auto multiply = [&](Rows out, ConstRows x, Block packed, ConstRows addend = {},
                            const float* bias = nullptr) {
    matmul(
        half_,
        {.rows = rows_, .x = x, .weights = packed.data, .bias = bias, .addend = addend, .out = out},
        team);
  };
  const auto a = [&](std::size_t i, std::size_t j) { return product.x.from(i * rows_, j * depth); };
  const auto c = [&](std::size_t i, std::size_t j) {
    return Block{product.out.from(i * rows_, j * columns).data, product.out.stride};
  };
  const Adder add_a{isa, team, rows_, depth};
  const Adder add_b{isa, team, half_.panel_count(), depth * isa.panel_width()};
  const Adder add_c{isa, team, rows_, columns};
  const float* const left_bias = product.bias;
  const float* const right_bias = ConstRows{product.bias}.from(0, columns).data;
  const Block s = take(rows_, stride_for(depth));
  const Block u = take(rows_, stride_for(columns));
  const Block v = take(rows_, stride_for(columns));

  const Block t = pack(0, 0);
  multiply(v, a(0, 0), t);
  const Block b21 = pack(1, 0);
  multiply(c(0, 0), a(0, 1), b21, v, left_bias);

  const Block b12 = pack(0, 1);
  add_b(t, b12, -1, t);
  add_a(s, a(1, 0), 1, a(1, 1));
  multiply(c(1, 1), s, t, {}, right_bias);

  const Block b22 = pack(1, 1);
  add_b(t, b22, -1, t);
  add_a(s, s, -1, a(0, 0));
  multiply(u, s, t, v);

  add_c(v, u, 1, c(1, 1));
  add_a(s, a(0, 1), -1, s);
  multiply(c(0, 1), s, b22, v);

  add_b(b12, b22, -1, b12);
  add_a(s, a(0, 0), -1, a(1, 0));
  multiply(v, s, b12, u);
  add_c(c(1, 1), c(1, 1), 1, v);

  add_b(t, b21, -1, t);
  multiply(c(1, 0), a(1, 1), t, v, left_bias);

  if (product.addend.data != nullptr)
    Adder{isa, team, 2 * rows_, 2 * columns}(c(0, 0), c(0, 0), 1, product.addend);
  if (!product.activation) return;
  team.for_each(2 * rows_, [&](std::size_t row, std::size_t) {
    isa.activate_with(product.activation, product.out.from(row), 1, 2 * columns);
  });
}

}  // namespace motoric::kernels
