// Passes, lowering and the memory plan, against the references.

#include "graph/cpu/memory_plan.h"
#include "random_graphs.h"
#include "support/support.h"

namespace motoric::graph {
namespace {

using test::draw_size;
using Names = std::vector<std::string>;

class Compile : public RandomGraphs {
 protected:
  static Names steps_of(const Function& function) {
    return cpu::compile(function).program.step_names();
  }
};

TEST_F(Compile, RandomGraphsEqualTheirReferences) {
  for (int trial = 0; trial < 40; ++trial) {
    SCOPED_TRACE(trial);
    Values pool{parameter({batch, time, 5}), parameter({batch, time, 17})};
    Function function{pool};
    while (pool.size() < 12) pool.push_back(random_operation(pool));
    function.results = {pool.back(), pool[draw_size(random, 0, 11)],
                        reshape(pool[9], {product(pool[9].shape())})};
    expect_equal_to_reference(function, {3, 4}, {draw_size(random, 1, 3), draw_size(random, 1, 3)},
                              random);
  }
}

TEST_F(Compile, ArraysLongerThanOneTaskAreWhole) {
  const Value x = parameter({batch, 33});
  const Value y = norm(concatenate({tanh(x) * random_weight({33}, random), x}, -1));
  expect_equal_to_reference({{x}, {y, sum(y, -1), swap_axes(y, 0, 1)}}, {150}, {63}, random);
}

TEST_F(Compile, FormulasPastTheLimitAreSplit) {
  const Value x = parameter({batch, 3});
  Value y = x;
  for (int i = 0; i < 40; ++i) y = tanh(y + random_weight({3}, random));
  EXPECT_GT(steps_of({{x}, {y}}).size(), 1);
  expect_equal_to_reference({{x}, {y}}, {2}, {1}, random);
}

TEST_F(Compile, CarriesMayTradePlaces) {
  const Values start{parameter({batch}), parameter({batch}), parameter({time})};
  const Scanned result =
      scan({start[0], start[1]}, {start[2]}, [](const Values& carry, const Values& step) {
        return Scanned{{carry[1], carry[0] + step[0]}};
      });
  expect_equal_to_reference({start, result.carry}, {2, 5}, {2, 2}, random);
}

TEST_F(Compile, BiasResidualAndActivationJoinTheProduct) {
  const Value x = parameter({batch, 8});
  const Value hidden = tanh(norm(dense(x, 8)));
  EXPECT_EQ(steps_of({{x}, {sigmoid(x + dense(hidden, 8))}}),
            (Names{"matmul+bias", "layer_norm+tanh", "matmul+bias+addend+sigmoid"}));
}

TEST_F(Compile, AConstantScaleJoinsTheNorm) {
  const Value x = parameter({batch, 8});
  const Function function{{x}, {norm(x) * random_weight({8}, random)}};
  EXPECT_EQ(steps_of(function), Names{"layer_norm"});
  expect_equal_to_reference(function, {5}, {2}, random);
}

TEST_F(Compile, TwoMatricesBecomeOneOnlyWhereThatSavesWork) {
  const Value x = parameter({batch, 5, 8});
  const auto expect_steps = [&](const Values& results, const Names& steps) {
    EXPECT_EQ(steps_of({{x}, results}), steps);
    expect_equal_to_reference({{x}, results}, {5}, {2}, random);
  };
  expect_steps({tanh(x + dense(dense(x, 16), 8))}, {"matmul+bias+addend+tanh"});
  expect_steps({dense(dense(x, 2), 8)}, {"matmul+bias", "matmul+bias"});
  expect_steps({dense(tanh(dense(x, 16)), 8)}, {"matmul+bias+tanh", "matmul+bias"});
  const Value embedded = dense(x, 16) + random_weight({5, 16}, random);
  expect_steps({dense(embedded, 8)}, {"matmul", "add"});
  expect_steps({tanh(dense(embedded, 8))}, {"matmul+bias", "add", "matmul+bias+tanh"});
}

TEST_F(Compile, AValueWithTwoUsesIsComputedOnce) {
  const Value x = parameter({batch, 8});
  const Value y = dense(x, 8);
  const Value z = exp(y);
  EXPECT_EQ(steps_of({{x}, {tanh(y) + z * z}}), (Names{"matmul+bias", "tanh+exp+multiply+add"}));
}

TEST_F(Compile, ViewsAndConstantsCostNoStep) {
  const Value x = parameter({batch, 8});
  const Value y = slice(x, -1, 2, 6) * exp(random_weight({4}, random) + 1);
  EXPECT_EQ(steps_of({{x}, {reshape(y, {batch, 2, 2})}}), Names{"multiply"});
}

TEST_F(Compile, LoadsEachWeightThatItNeedsOnceAndNoOther) {
  int loads = 0;
  const auto load = [&] {
    ++loads;
    return Array::from_floats({1, 1}, std::array{1.0F});
  };
  const Value x = parameter({batch, 1});
  const Value used = weight("used", {1, 1}, load);
  const Value unused = matmul(x, weight("unused", {1, 1}, load));
  cpu::compile({{x}, {matmul(tanh(matmul(x, used)), used)}});
  EXPECT_EQ(loads, 1);
}

TEST_F(Compile, AChainOfLayersNeedsTwoBuffersHoweverLong) {
  const Value x = parameter({batch, 16});
  Value y = x;
  for (int i = 0; i < 20; ++i) y = tanh(dense(y, 16));
  EXPECT_EQ(cpu::MemoryPlan(cpu::compile({{x}, {y}}).program, {100}, 1).size(), 2 * 100 * 16);
}

TEST_F(Compile, AnArenaPastAllMemoryIsRefused) {
  const Value x = parameter({batch, 1024});
  const cpu::Executable executable = cpu::compile({{x}, {tanh(x)}});
  for (const std::size_t size : {1ULL << 31U, 1ULL << 40U, 1ULL << 60U}) {
    EXPECT_TRUE(
        test::fails_with([&] { const cpu::Executor executor(executable, {size}, 1); }, {"memory"}));
  }
}

}  // namespace
}  // namespace motoric::graph
