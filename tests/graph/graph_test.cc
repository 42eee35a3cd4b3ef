// Shapes, and the references against values worked out by hand.

#include <cmath>

#include "graph/cpu/executor.h"
#include "graph/evaluate.h"
#include "graph/layout.h"
#include "graph/ops.h"
#include "graph/primitives/loop.h"
#include "support/numbers.h"
#include "support/support.h"

namespace motoric::graph {
namespace {

using test::fails_with;
using Floats = std::vector<float>;

Floats values_of(const Value& value) {
  const Tensor array = evaluate_constant(value);
  return {array->floats().begin(), array->floats().end()};
}

Value two_by_three() { return constant({2, 3}, {1, 2, 3, 4, 5, 6}); }

TEST(Dim, ProductsOfNamedAxesMultiplyAndDivide) {
  const Dim batch = Dim::named(0, "batch");
  const Dim time = Dim::named(1, "time");
  EXPECT_EQ(time * 3 * batch, batch * time * 3);
  EXPECT_EQ((time * 3 * batch).text(), "3·batch·time");
  EXPECT_EQ((time * 6 * batch)({5, 7}), 210);
  EXPECT_EQ((time * 6 * batch).divided_by(batch * 2), time * 3);
  EXPECT_FALSE((batch * 6).divided_by(time));
  EXPECT_FALSE((batch * 6).divided_by(4));
}

TEST(Layout, ReshapesInPlaceOnlyIfNothingHasToMove) {
  const Dim batch = Dim::named(0, "batch");
  const Layout left_half{{batch, 5, 4}, {40, 8, 1}};
  EXPECT_EQ(left_half.reshaped({batch * 5, 2, 2})->strides, (Dims{8, 2, 1}));
  EXPECT_FALSE(left_half.reshaped({batch, 20}));
  EXPECT_FALSE(left_half.is_dense());
  EXPECT_TRUE(Layout::dense({batch, 1, 3}).is_dense());
}

TEST(Reference, RearrangesAsNumPyDoes) {
  const Value x = two_by_three();
  EXPECT_EQ(values_of(swap_axes(x, 0, 1)), (Floats{1, 4, 2, 5, 3, 6}));
  EXPECT_EQ(values_of(slice(x, -1, 1, 3)), (Floats{2, 3, 5, 6}));
  EXPECT_EQ(values_of(slice(reshape(x, {3, 2}), 0, 2, 3)), (Floats{5, 6}));
  EXPECT_EQ(values_of(concatenate({slice(x, 1, 2, 3), x}, 1)), (Floats{3, 1, 2, 3, 6, 4, 5, 6}));
}

TEST(Reference, BroadcastsMultipliesAndReduces) {
  const Value x = two_by_three();
  EXPECT_EQ(values_of(x * constant({2, 1}, {1, -1}) + 1), (Floats{2, 3, 4, -3, -4, -5}));
  EXPECT_EQ(values_of(where(constant({3}, {0, 2, 0}), x, scalar(9))), (Floats{9, 2, 9, 9, 5, 9}));
  EXPECT_EQ(values_of(matmul(x, swap_axes(x, 0, 1))), (Floats{14, 32, 32, 77}));
  EXPECT_EQ(values_of(sum(x, 0)), (Floats{5, 7, 9}));
  EXPECT_EQ(values_of(mean(x, -1)), (Floats{2, 5}));
  EXPECT_EQ(values_of(layer_norm(constant({2}, {1, 7}), constant({2}, {5, 10}),
                                 constant({2}, {0, 1}), 16)),
            (Floats{-3, 7}));
}

TEST(Reference, ScanCarriesAndStacks) {
  const Scanned result = scan({constant({3}, {0, 0, 1})}, {two_by_three()},
                              [](const Values& carry, const Values& row) {
                                return Scanned{{carry[0] * 10 + row[0]}, {sum(carry[0], 0)}};
                              });
  EXPECT_EQ(values_of(result.carry[0]), (Floats{14, 25, 136}));
  EXPECT_EQ(values_of(result.outputs[0]), (Floats{1, 16}));
}

TEST(Reference, ConvolvesAndPoolsWithPaddingAndStride) {
  const Value image = reshape(two_by_three(), {2, 3, 1});
  const Value kernel = constant({1, 2, 1, 1}, {1, 10});
  EXPECT_EQ(values_of(convolve(image, kernel, {{1}, {2}})), (Floats{21, 32, 54, 65}));
  EXPECT_EQ(values_of(convolve(image, kernel, {{1}, {2, 2, 1, 0}})), (Floats{10, 32, 40, 65}));
  EXPECT_EQ(values_of(max_pool(0 - image, {{2}, {2, 2, 0, 1}})), (Floats{-1, -3}));
}

TEST(Reference, AttentionHidesLaterAndMaskedKeys) {
  const Value equal = constant({3, 1, 1}, {0, 0, 0});
  const Value v = constant({3, 1, 1}, {3, 9, 30});
  EXPECT_EQ(values_of(attention(equal, equal, v, {.is_causal = true})), (Floats{3, 6, 14}));
  EXPECT_EQ(values_of(attention(equal, equal, v, {.keys = constant({3}, {0, 1, 0})})),
            (Floats{9, 9, 9}));
  EXPECT_EQ(values_of(attention(v, v, v, {.keys = constant({3}, {0, 0, 0})})),
            (Floats{14, 14, 14}));
  EXPECT_EQ(values_of(attention(v * 10, v, v)), (Floats{30, 30, 30}));
}

TEST(Reference, TopKPutsNanFirstAndBreaksTiesByIndex) {
  const Value scores = constant({5}, {2, 7, NAN, 7, 3});
  EXPECT_EQ(values_of(top_k(scores, 4)), (Floats{2, 1, 3, 4}));
  EXPECT_EQ(values_of(take(two_by_three(), constant({2}, {2, 0}), 1)), (Floats{3, 1, 6, 4}));
}

TEST(Scan, HoistsWhatDoesNotDependOnTheLoop) {
  const Value outside = parameter({3});
  const Scanned result = scan(
      {parameter({3})}, {two_by_three()},
      [&](const Values& carry, const Values&) { return Scanned{{carry[0] + tanh(exp(outside))}}; });
  const Node& loop = *result.carry[0].node;
  EXPECT_EQ(runtime_nodes(loop.as<Scan>()->body).size(), 1);
  EXPECT_EQ(loop.inputs.back().node->primitive->name(), "tanh");
}

TEST(Shapes, ErrorsNameTheOperationAndTheShapes) {
  const Value x = parameter({Dim::named(0, "batch"), 4});
  EXPECT_TRUE(fails_with([&] { matmul(x, two_by_three()); }, {"matmul", "[batch, 4] and [2, 3]"}));
  EXPECT_TRUE(fails_with([&] { x + two_by_three(); }, {"add", "broadcast"}));
  EXPECT_TRUE(fails_with([&] { slice(x, 1, 2, 5); }, {"slice 2:5", "[batch, 4]"}));
  EXPECT_TRUE(fails_with([&] { reshape(x, {4}); }, {"reshape to [4]"}));
  EXPECT_TRUE(fails_with([&] { sum(x, 2); }, {"no axis 2"}));
}

TEST(Graph, AChainOfAnyLengthIsFreed) {
  Value x = parameter({1});
  const std::weak_ptr<const Node> first = x.node;
  for (int i = 0; i < 100'000; ++i) x = stop_gradient(x);
  x = {};
  EXPECT_TRUE(first.expired());
}

TEST(Graph, AnIndexOutOfRangePicksNan) {
  const Value indices = parameter({5});
  const cpu::Executable executable = cpu::compile({{indices}, {take(iota(3) + 10, indices, 0)}});
  cpu::Executor executor(executable, {}, 1);
  std::ranges::copy(std::array<float, 5>{2, 3, -1, NAN, 1e30F}, executor.argument(0));
  executor.run({});
  EXPECT_EQ(executor.result(0)[0], 12);
  for (std::size_t i = 1; i < 5; ++i) EXPECT_TRUE(std::isnan(executor.result(0)[i]));
}

}  // namespace
}  // namespace motoric::graph
