#include <algorithm>
#include <cmath>
#include <numeric>

#include "graph/primitives/elementwise.h"
#include "kernels/denormals.h"
#include "kernels/matmul.h"
#include "kernels/strassen.h"
#include "kernels/top_k.h"
#include "kernels/transpose.h"
#include "support/numbers.h"

namespace motoric::kernels {
namespace {

using graph::op_name;
using graph::op_reference;
using test::are_close;
using test::draw_size;
using test::normal_values;

constexpr float untouched = 12345;

class Kernels : public testing::TestWithParam<const Isa*> {
 protected:
  const Isa& isa = *GetParam();
  Random random{1};

  std::vector<float> map(Op op, const std::vector<float>& x, const std::vector<float>& y,
                         const std::vector<float>& z) const {
    std::vector<float> out(x.size() + 1, untouched);
    isa.map[static_cast<std::size_t>(op)](std::array{x.data(), y.data(), z.data()}.data(),
                                          out.data(), x.size());
    EXPECT_EQ(out.back(), untouched);
    out.pop_back();
    return out;
  }
};

std::vector<const Isa*> all_isas() {
  std::vector<const Isa*> isas;
  for (const Isa& isa : supported_isas()) isas.push_back(&isa);
  return isas;
}

INSTANTIATE_TEST_SUITE_P(On, Kernels, testing::ValuesIn(all_isas()),
                         [](const auto& each) { return std::string(each.param->name); });

TEST_P(Kernels, EachOperationEqualsItsReferenceAtEveryLength) {
  for (std::size_t index = 0; index < op_count; ++index) {
    const auto op = static_cast<Op>(index);
    for (std::size_t count = 1; count <= 35; ++count) {
      std::vector<float> x = normal_values(count, random);
      const std::vector<float> y = normal_values(count, random);
      const std::vector<float> z = normal_values(count, random);
      x[count / 2] = 0;
      std::vector<float> expected(count);
      for (std::size_t i = 0; i < count; ++i) {
        if (op == Op::sqrt || op == Op::log1p) x[i] = std::abs(x[i]);
        if (op == Op::log || op == Op::power) x[i] = 0.1F + std::abs(x[i]);
        expected[i] = static_cast<float>(op_reference(op, x[i], y[i], z[i]));
      }
      EXPECT_TRUE(are_close(map(op, x, y, z), expected, 3e-7)) << op_name(op) << " of " << count;
    }
  }
}

TEST_P(Kernels, UnaryOperationsKeepTheirRelativeAccuracyFromTinyToHuge) {
  std::vector<float> x;
  for (int step = -2000; step < 2000; ++step) {
    const auto size = static_cast<float>(std::pow(1.017, step));
    x.insert(x.end(), {size, -size});
  }
  for (std::size_t index = 0; index < unary_op_count; ++index) {
    const auto op = static_cast<Op>(index);
    const std::vector<float> found = map(op, x, x, x);
    for (std::size_t i = 0; i < x.size(); ++i) {
      const double expected = op_reference(op, x[i]);
      if (std::isnan(expected) || expected > 2e38) {
        ASSERT_FALSE(found[i] < 2e38) << op_name(op) << " of " << x[i];
        continue;
      }
      if (found[i] == expected) continue;
      // Four units in the last place. GELU's tail magnifies the rounding of its cubic.
      const double floor = op == Op::gelu ? 1e-7 : 1e-35;
      ASSERT_NEAR(found[i], expected, 4.8e-7 * std::abs(expected) + floor)
          << op_name(op) << " of " << x[i];
    }
  }
}

TEST_P(Kernels, TheSlopeOfGeluIsRightFromTinyToHuge) {
  std::vector<float> x;
  for (int step = -500; step < 1200; ++step) {
    const auto size = static_cast<float>(std::pow(1.07, step));
    x.insert(x.end(), {size, -size});
  }
  const std::vector<float> found = map(Op::gelu_gradient, x, std::vector<float>(x.size(), 1), x);
  for (std::size_t i = 0; i < x.size(); ++i)
    ASSERT_NEAR(found[i], op_reference(Op::gelu_gradient, x[i], 1), 5e-7) << x[i];
}

TEST_P(Kernels, NoOperationSwallowsNan) {
  const std::vector<float> nan(19, NAN);
  const std::vector<float> one(19, 1);
  for (std::size_t index = 0; index < op_count; ++index) {
    const auto op = static_cast<Op>(index);
    for (const float value : map(op, nan, one, one))
      EXPECT_TRUE(op == Op::is_nan ? value == 1 : std::isnan(value)) << op_name(op);
    if (arity(op) == 1) continue;
    for (const float value : map(op, one, nan, nan)) EXPECT_TRUE(std::isnan(value)) << op_name(op);
  }
}

TEST_P(Kernels, MaxFindsTheGreatestAndAnyNanAtEveryWidth) {
  for (std::size_t width = 1; width <= 70; ++width) {
    std::vector<float> x = normal_values(width, random);
    for (float& value : x) value -= 9;
    EXPECT_EQ(isa.max(x.data(), width), std::ranges::max(x));
    x[random.bits() % width] = NAN;
    EXPECT_TRUE(std::isnan(isa.max(x.data(), width)));
  }
}

TEST_P(Kernels, SumAndLayerNormEqualTheirFormulasAtEveryWidth) {
  for (std::size_t width = 1; width <= 70; ++width) {
    std::vector<float> x = normal_values(width, random);
    for (float& value : x) value += 3;
    const std::vector<float> scale = normal_values(width, random);
    const std::vector<float> bias = normal_values(width, random);
    const double total = std::accumulate(x.begin(), x.end(), 0.0);
    EXPECT_NEAR(isa.sum(x.data(), width), total, 1e-6 * total);

    const double mean = total / width;
    double variance = 0;
    for (const float value : x) variance += (value - mean) * (value - mean) / width;
    std::vector<float> expected(width + 1, untouched);
    std::vector<float> found = expected;
    for (std::size_t i = 0; i < width; ++i) {
      expected[i] =
          static_cast<float>((x[i] - mean) / std::sqrt(variance + 0.01) * scale[i] + bias[i]);
    }
    isa.layer_norm({x.data()}, 1, width, scale.data(), bias.data(), 0.01F, {found.data()});
    EXPECT_TRUE(are_close(found, expected, 5e-6)) << width;
  }
}

TEST_P(Kernels, ASumOfAMillionRowsDoesNotDrift) {
  constexpr std::size_t rows = 1'000'000;
  const std::vector<float> x(2 * rows, 0.1F);
  std::array<float, 2> sums{};
  isa.sum_rows({x.data(), 2}, rows, 2, sums.data());
  EXPECT_FLOAT_EQ(sums[1], 1e5F);
}

TEST_P(Kernels, LayerNormGivesNanWhenTheVarianceOverflows) {
  const std::vector<float> x{1e30F, -1e30F};
  const std::vector<float> ones{1, 1};
  std::vector<float> out(2);
  isa.layer_norm({x.data()}, 1, 2, ones.data(), ones.data(), 1e-5F, {out.data()});
  EXPECT_TRUE(std::isnan(out[0]));
}

/// A product with gaps between its rows, and its result in double precision.
struct ProductCase {
  ProductCase(const Isa& isa, std::size_t its_rows, std::size_t depth, std::size_t columns,
              Random& random)
      : packing{&isa, depth, columns},
        rows(its_rows),
        packed(packing.size(), NAN),
        x(normal_values(rows * (depth + 1) - 1, random)),
        bias(normal_values(random.bits() % 2 * columns, random)),
        addend(normal_values(random.bits() % 2 * rows * columns, random)),
        activation(random.bits() % 2 == 0 ? std::nullopt : std::optional(Op::tanh)),
        expected(rows * (columns + 2), untouched) {
    std::vector<float> matrix = normal_values(depth * columns, random);
    for (float& value : matrix) value /= std::sqrt(static_cast<float>(depth));
    packing.pack(matrix.data(), packed.data());
    for (std::size_t i = 0; i < rows * columns; ++i) {
      const std::size_t row = i / columns;
      const std::size_t column = i % columns;
      double sum = (bias.empty() ? 0 : bias[column]) + (addend.empty() ? 0.0 : addend[i]);
      const float* const left = &x[row * (depth + 1)];
      const float* const right = &matrix[column];
      for (std::size_t k = 0; k < depth; ++k) sum += double{left[k]} * right[k * columns];
      expected[row * (columns + 2) + column] = graph::Activation{activation}(sum);
    }
  }

  std::vector<float> run(std::size_t first_rows, Team& team) const {
    std::vector<float> out(first_rows * (packing.columns + 2), untouched);
    matmul(packing,
           {first_rows,
            {x.data(), packing.depth + 1},
            packed.data(),
            bias.empty() ? nullptr : bias.data(),
            {addend.empty() ? nullptr : addend.data(), packing.columns},
            activation,
            {out.data(), packing.columns + 2}},
           team);
    return out;
  }

  Packing packing;
  std::size_t rows;
  std::vector<float> packed, x, bias, addend;
  std::optional<Op> activation;
  std::vector<float> expected;
};

TEST_P(Kernels, MatmulEqualsPlainSumsForEveryShapeOfTile) {
  for (std::size_t rows = 1; rows <= max_tile_rows + 1; ++rows) {
    for (std::size_t columns = 1; columns <= isa.panel_width() + 2; ++columns) {
      const ProductCase product(isa, rows, draw_size(random, 1, 9), columns, random);
      ASSERT_TRUE(are_close(product.run(rows, Team::solo()), product.expected, 2e-6))
          << rows << " × " << columns;
    }
  }
  for (std::size_t panels = 1; panels <= 2 * max_tile_panels; ++panels) {
    const ProductCase product(isa, 1, 5, panels * isa.panel_width() + panels % 2, random);
    ASSERT_TRUE(are_close(product.run(1, Team::solo()), product.expected, 2e-6)) << panels;
  }
}

TEST_P(Kernels, TransposingMovesEveryElementAndTouchesNoOther) {
  Team team(2);
  for (int trial = 0; trial < 30; ++trial) {
    const std::size_t rows = draw_size(random, 1, trial < 28 ? 40 : 300);
    const std::size_t columns = draw_size(random, 1, trial < 28 ? 40 : 300);
    const std::vector<float> from = normal_values(rows * columns, random);
    std::vector<float> expected(columns * (rows + 1), untouched);
    std::vector<float> found = expected;
    for (std::size_t i = 0; i < from.size(); ++i)
      expected[i % columns * (rows + 1) + i / columns] = from[i];
    transpose(isa, {from.data(), columns}, rows, columns, {found.data(), rows + 1}, team);
    ASSERT_EQ(found, expected) << rows << " × " << columns;
  }
}

TEST_P(Kernels, SevenProductsOfHalvesEqualThePlainOneOnAnyTeam) {
  Team team(3);
  for (int trial = 0; trial < 12; ++trial) {
    const std::size_t rows = 2 * draw_size(random, 1, 20);
    const Packing packing{&isa, 2 * draw_size(random, 1, 20), 2 * draw_size(random, 1, 80)};
    const std::vector<float> x = normal_values(rows * packing.depth, random);
    const std::vector<float> matrix = normal_values(packing.depth * packing.columns, random);
    const std::vector<float> bias = normal_values(packing.columns, random);
    const std::vector<float> addend = normal_values(rows * packing.columns, random);
    const bool is_transposed = trial % 2 == 1;
    const ConstRows source{matrix.data(), is_transposed ? packing.depth : packing.columns};
    std::vector<float> packed(packing.size());
    (packing.*(is_transposed ? &Packing::pack_columns : &Packing::pack_rows))(source, packed.data(),
                                                                              team);

    std::vector<float> out(rows * (packing.columns + 1), untouched);
    Product product{.rows = rows,
                    .x = {x.data(), packing.depth},
                    .weights = packed.data(),
                    .out = {out.data(), packing.columns + 1}};
    if (trial % 3 > 0) product.bias = bias.data();
    if (trial % 3 > 1) product.addend = {addend.data(), packing.columns};
    if (trial % 4 == 0) product.activation = Op::tanh;
    matmul(packing, product, team);
    const std::vector<float> expected = out;

    const Strassen strassen(isa, rows, packing.depth, packing.columns);
    const auto by_halves = [&](Team& workers) {
      std::vector<float> workspace(strassen.workspace_size(), NAN);
      std::ranges::fill(out, untouched);
      strassen.multiply(product, source, is_transposed, workspace.data(), workers);
      return out;
    };
    const std::vector<float> alone = by_halves(Team::solo());
    EXPECT_TRUE(are_close(alone, expected, 3e-5));  // its terms are sums of up to four
    EXPECT_EQ(by_halves(team), alone);
  }
}

TEST_P(Kernels, ASymmetricProductEqualsTheWholeOne) {
  Team team(2);
  for (const std::size_t size : {1, 7, 64, 150}) {
    const Packing packing{&isa, 21, size};
    const std::vector<float> x = normal_values(size * packing.depth, random);
    std::vector<float> packed(packing.size());
    packing.pack_columns({x.data(), packing.depth}, packed.data(), team);
    const auto gram = [&](bool is_symmetric) {
      std::vector<float> out(size * size, untouched);
      matmul(packing,
             {.rows = size,
              .x = {x.data(), packing.depth},
              .weights = packed.data(),
              .out = {out.data(), size},
              .is_symmetric = is_symmetric},
             team);
      return out;
    };
    EXPECT_EQ(gram(true), gram(false)) << size;
  }
}

TEST_P(Kernels, LargeProductsAreRightAndTheSameForAnyBatchAndTeam) {
  Team team(3);
  for (const auto& [rows, depth, columns] :
       {std::array<std::size_t, 3>{7, 1601, 67}, {301, 23, 19}, {2, 131, 331}}) {
    // A deep product goes in blocks, of which only one may add the addend.
    for (bool had_addend = false; !had_addend;) {
      const ProductCase product(isa, rows, depth, columns, random);
      const std::vector<float> all = product.run(rows, Team::solo());
      EXPECT_TRUE(are_close(all, product.expected, 1e-5));  // rounding grows as √depth
      EXPECT_EQ(product.run(rows, team), all);
      EXPECT_EQ(product.run(1, team), std::vector(all.begin(), all.begin() + columns + 2));
      had_addend = !product.addend.empty();
    }
  }
}

TEST(Cursor, ReadsAnyViewFromAnyElementInPiecesOfAnyLength) {
  std::vector<float> memory(200);
  std::iota(memory.begin(), memory.end(), 0);
  Random random(2);
  for (int trial = 0; trial < 200; ++trial) {
    Strided view{memory.data(), 3};
    for (std::size_t axis = 0; axis < 3; ++axis) {
      view.sizes[axis] = draw_size(random, 1, 5);
      view.strides[axis] = draw_size(random, 0, axis == 2 ? 2 : 20);
    }
    const std::size_t count = view.sizes[0] * view.sizes[1] * view.sizes[2];
    std::size_t i = draw_size(random, 0, count - 1);
    for (Cursor cursor(view, i); i < count;) {
      std::vector<float> piece(draw_size(random, 1, count - i));
      cursor.read(piece.data(), piece.size());
      for (const float value : piece) {
        const std::size_t row = i / view.sizes[2];
        ASSERT_EQ(value, row / view.sizes[1] * view.strides[0] +
                             row % view.sizes[1] * view.strides[1] +
                             i++ % view.sizes[2] * view.strides[2]);
      }
    }
  }
}

TEST(Cursor, ReadsARepeatedRowAndANarrowOneIntoSpacedRows) {
  std::vector<float> memory(1000);
  std::iota(memory.begin(), memory.end(), 0);
  Random random(3);
  for (int trial = 0; trial < 400; ++trial) {
    const bool repeats = trial % 2 == 0;
    const std::size_t period = repeats ? draw_size(random, 1, 7) : 500;
    const std::size_t step = draw_size(random, 0, 2);
    const Strided view = repeats ? Strided{memory.data(), 2, {500, period}, {0, step}}
                                 : Strided{memory.data(), 1, {period}, {step}};
    std::size_t i = draw_size(random, 0, 20);
    Cursor cursor(view, i);
    for (int piece = 0; piece < 2; ++piece) {
      const std::size_t columns = draw_size(random, 1, repeats ? 70 : 6);
      std::vector<float> out(3 * (columns + 1), -1);
      cursor.read({out.data(), columns + 1}, 3, columns);
      for (std::size_t at = 0; at < out.size(); ++at) {
        const bool is_gap = at % (columns + 1) == columns;
        ASSERT_EQ(out[at], is_gap ? -1 : static_cast<float>(i++ % period * step));
      }
    }
  }
}

TEST(TopK, PutsNanFirstAndBreaksTiesByIndex) {
  std::vector<float> indices(4);
  top_k(std::array{2.0F, 7.0F, NAN, 7.0F, 3.0F}, indices);
  EXPECT_EQ(indices, (std::vector<float>{2, 1, 3, 4}));
}

TEST(FlushDenormals, LastsOnlyAsLongAsItLives) {
  const volatile float tiny = 1e-30F;
  volatile float product = 1;
  {
    const FlushDenormals flush;
    product = tiny * 1e-10F;
  }
  EXPECT_EQ(product, 0);
  product = tiny * 1e-10F;
  EXPECT_GT(product, 0);
}

}  // namespace
}  // namespace motoric::kernels
