// Narrow products, through a compiled graph, under each cap on the instruction set.

#include <algorithm>
#include <cmath>

#include "graph/cpu/executor.h"
#include "graph/evaluate.h"
#include "graph/ops.h"
#include "kernels/isa.h"
#include "support/numbers.h"
#include "support/support.h"

namespace motoric::graph {
namespace {

class Narrow : public testing::TestWithParam<Precision> {
 protected:
  Value draw(const Shape& shape) {
    const double scale = 1 / std::sqrt(element_count(shape) / static_cast<double>(shape.back()));
    return constant(shape, test::normal_values(element_count(shape), random)) * scale;
  }

  /// A last product stays wide, so one follows that changes nothing.
  static Value followed(const Value& y) {
    return squeeze(matmul(expand_dims(y, -1), constant({1, 1}, {1})), -1);
  }

  static std::vector<float> run(const cpu::Executable& executable, std::span<const float> x,
                                std::size_t rows, std::size_t row_size, std::size_t threads = 1) {
    cpu::Executor executor(executable, {rows}, threads);
    std::ranges::copy(x, executor.argument(0));
    executor.run({rows});
    return {executor.result(0), executor.result(0) + rows * row_size};
  }

  /// The error is near what the precision allows, and no row affects another.
  void check(const Value& x, const Value& y, std::size_t rows) {
    const Function function{{x}, {followed(y)}};
    const std::size_t in = product(x.shape())({1});
    const std::size_t out = product(y.shape())({1});
    std::vector<float> values = test::normal_values(rows * in, random);
    const std::array given{
        Tensor(std::make_shared<Array>(Array::from_floats(to_shape(x.shape(), {rows}), values)))};
    const Tensor expected = evaluate(function, given, {rows})[0];
    for (const std::string_view cap : kernels::isa_caps()) {
      if (cap_of(kernels::capped_isa(cap)) != cap) continue;
      SCOPED_TRACE(cap);
      const cpu::Executable executable =
          cpu::compile(function, kernels::capped_isa(cap), GetParam());
      const std::vector<float> found = run(executable, values, rows, out, 2);
      double squares = 0;
      for (std::size_t i = 0; i < found.size(); ++i)
        squares += std::pow(found[i] - expected->floats()[i], 2);
      constexpr std::array allowed{0.0, 3e-4, 3.5e-3, 2.5e-2};  // by Precision, for values near 1
      EXPECT_LT(std::sqrt(squares / found.size()),
                allowed.at(static_cast<std::size_t>(GetParam())));

      std::vector<float> pair(values.begin(), values.begin() + in);
      EXPECT_EQ(run(executable, pair, 1, out), std::vector(found.begin(), found.begin() + out));
      pair.resize(2 * in, 0);
      pair.back() = NAN;
      const std::vector<float> spoiled = run(executable, pair, 2, out);
      EXPECT_EQ(find_non_finite(std::span(spoiled).first(out)), out);
      EXPECT_TRUE(std::isnan(spoiled.back()));
    }
  }

  Random random{1};
  const Dim batch = Dim::named(0, "batch");
};

INSTANTIATE_TEST_SUITE_P(In, Narrow,
                         testing::Values(Precision::float16, Precision::bfloat16, Precision::int8),
                         [](const auto& each) {
                           return std::string(
                               precision_names.at(static_cast<std::size_t>(each.param)));
                         });

TEST_P(Narrow, DenseLayersOfOddSizes) {
  for (const auto& [depth, columns, rows] :
       {std::array<std::size_t, 3>{67, 515, 5}, {2051, 49, 26}}) {
    const Value x = parameter({batch, depth});
    check(x, tanh(matmul(x, draw({depth, columns})) + draw({columns}) + slice(x, 1, 0, 1)), rows);
  }
  const Value x = parameter({batch, 190});
  check(x, matmul(x, draw({190, 190})) + draw({190}) + x, 8);
}

TEST_P(Narrow, Convolutions) {
  const Value colour = parameter({batch, 6, 7, 3});
  check(colour, convolve(colour, draw({5, 5, 3, 50}), {{5, 2, 2, 2}, {5, 1, 1, 2}}), 2);
  const Value signal = parameter({batch, 7, 24});
  check(signal, convolve(signal, draw({3, 24, 48}), {{3, 2, 0, 0}}), 3);
}

TEST_P(Narrow, TheWeightsShrinkButNotThoseOfALastLayer) {
  const Value x = parameter({batch, 256});
  const Value y = matmul(x, draw({256, 256}));
  const auto bytes = [&](const Value& result) {
    return cpu::compile({{x}, {result}}, kernels::supported_isas()[0], GetParam()).weight_bytes;
  };
  EXPECT_GT(bytes(y), 256U * 256 * 4);
  EXPECT_LT(bytes(followed(y)), 256U * 256 * (GetParam() == Precision::int8 ? 1.1 : 2.1));
}

TEST(Float16, RoundsToTheNearestAndRefusesWhatIsTooLarge) {
  const auto through = [](float weight) {
    const Value x = parameter({1, 256});
    const Value y =
        matmul(minimum(matmul(x, zeros({256, 128}) + weight), 1e5), zeros({128, 1}) + 1.0 / 128);
    const cpu::Executable executable =
        cpu::compile({{x}, {y}}, kernels::supported_isas()[0], Precision::float16);
    cpu::Executor executor(executable, {}, 1);
    executor.argument(0)[0] = 1;
    executor.run({});
    return executor.result(0)[0];
  };
  EXPECT_EQ(through(-2049), -2048);
  EXPECT_EQ(through(2051), 2052);
  EXPECT_EQ(through(0x1.4p-23F), 0x1p-23F);
  EXPECT_EQ(through(0x1.ffep-15F), 0x1p-14F);
  EXPECT_EQ(through(65504), 65504);
  EXPECT_TRUE(test::fails_with([&] { through(7e4); }, {"float16 cannot hold"}));
  EXPECT_TRUE(test::fails_with([&] { through(NAN); }, {"float16 cannot hold"}));
}

}  // namespace
}  // namespace motoric::graph
