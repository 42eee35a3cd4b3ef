// Gradients against finite differences, and what they compile to.

#include "gradient_harness.h"
#include "graph/primitives/elementwise.h"
#include "graph/primitives/source.h"
#include "graph/substitute.h"
#include "random_graphs.h"
#include "support/support.h"

namespace motoric::graph {
namespace {

class Gradient : public RandomGraphs {
 protected:
  void check(const Function& function) { expect_right_gradient(function, {3, 4}, random); }

  /// h ← tanh(h·w + x) over x [time, batch, 5]
  static Scanned recurrence(const Value& h, const Value& x, const Value& w,
                            Direction direction = Direction::forwards) {
    return scan(
        {h}, {x},
        [&](const Values& carry, const Values& step) {
          const Value next = tanh(matmul(carry[0], w * 0.4) + step[0]);
          return Scanned{{next}, {next * step[0]}};
        },
        direction);
  }

  static std::ptrdiff_t count_steps(const cpu::Program& program, std::string_view start) {
    return std::ranges::count_if(
        program.steps, [&](const cpu::Step& step) { return step.name.starts_with(start); });
  }
};

TEST_F(Gradient, OfEachElementwiseOperation) {
  for (std::size_t index = 0; index < kernels::op_count; ++index) {
    const auto op = static_cast<Op>(index);
    if (op == Op::gelu_gradient) continue;  // which gelu's turn checks
    SCOPED_TRACE(op_name(op));
    Values parameters{parameter({batch, 1, 5}), parameter({2, 5}), parameter({})};
    parameters.resize(arity(op));
    Values operands = parameters;
    if (op == Op::sqrt || op == Op::log || op == Op::log1p || op == Op::divide || op == Op::atan2 ||
        op == Op::remainder)
      operands.back() = 0.5 + square(operands.back());
    if (op == Op::power) operands = {0.5 + square(sin(operands[0])), sin(operands[1])};
    if (op == Op::select) operands[0] = greater(operands[0], 0);
    check({parameters, {elementwise(op, operands)}});
  }
}

TEST_F(Gradient, OfMaximaStackedProductsAndTakesByRow) {
  const Value x = parameter({batch, 4, 5});
  const Value y = parameter({batch, 5, 3});
  check({{x}, {max(x)}});
  check({{x, y}, {multiply_stacks(x, y)}});
  check({{y}, {take(y, top_k(sum(y, -1), 2), 1)}});
}

TEST_F(Gradient, AtAKinkItIsJaxs) {
  const Value x = parameter({});
  const std::array zero{Tensor(std::make_shared<Array>(Array::from_floats({}, std::array{0.0F})))};
  const auto slope = [&](const Value& y) {
    return evaluate({{x}, gradients(y, {x})}, zero, {})[0]->floats()[0];
  };
  EXPECT_EQ(slope(relu(x)), 0);
  EXPECT_EQ(slope(abs(x)), 1);
  EXPECT_EQ(slope(elementwise(Op::leaky_relu, {x})), 1);
  EXPECT_EQ(slope(maximum(x, 0)), 0.5);
  EXPECT_EQ(slope(minimum(x, x)), 1);
  EXPECT_EQ(slope(x * stop_gradient(x + 2) + stop_gradient(x)), 2);
}

TEST_F(Gradient, OfEachRearrangement) {
  const Value x = parameter({batch, 4, 6});
  const Value y = parameter({4, 1});
  check({{x, y},
         {reshape(x, {batch * 3, 8}), swap_axes(swap_axes(x, 0, 1), 1, 2), slice(x, 1, 1, 3),
          slice(x, 2, 0, 5), concatenate({x, broadcast_to(y, {batch, 4, 2}), x}, -1)}});
}

TEST_F(Gradient, OfSumsAlongAnyAxis) {
  const Value x = parameter({batch, 37, 5});
  check({{x}, {sum(x, 0), sum(x, 1), mean(x, 2), sum_to(x, {1, 5}), sum_to(x, {})}});
}

TEST_F(Gradient, OfProductsWithBothFactorsChanging) {
  for (const auto [depth, columns] : {std::array<std::size_t, 2>{1, 1}, {5, 67}, {35, 3}}) {
    const Value x = parameter({batch, time, depth});
    const Value w = parameter({depth, columns});
    const Value bias = parameter({columns});
    check({{x, w, bias}, {tanh(matmul(x, w) + bias)}});
  }
}

TEST_F(Gradient, OfALayerNorm) {
  const Values parameters{parameter({batch, 23, 19}), parameter({19}), parameter({19})};
  check({parameters, {silu(layer_norm(parameters[0], parameters[1], parameters[2], 0.01))}});
}

TEST_F(Gradient, ThroughTimeInEitherDirection) {
  const Values parameters{parameter({batch, 5}), parameter({time, batch, 5}), parameter({5, 5})};
  for (const Direction direction : {Direction::forwards, Direction::backwards}) {
    const Scanned run = recurrence(parameters[0], parameters[1], parameters[2], direction);
    check({parameters, {run.carry[0], run.outputs[0]}});
    check({parameters, run.carry});
    check({parameters, run.outputs});
  }
}

TEST_F(Gradient, ThroughLoopsInLoops) {
  const Values parameters{parameter({batch, 5}), parameter({2, time, batch, 5}), parameter({5, 5}),
                          parameter({5})};
  const Scanned outer =
      scan({parameters[0], parameters[3]}, {parameters[1]},
           [&](const Values& carry, const Values& step) {
             const Scanned inner = recurrence(carry[0], step[0] * carry[1], parameters[2]);
             return Scanned{{inner.carry[0] * parameters[3], sin(parameters[3])}, inner.outputs};
           });
  check({parameters, {outer.carry[0], outer.carry[1], outer.outputs[0]}});
}

TEST_F(Gradient, ThroughTimeWithAMatrixThatChangesFromTurnToTurn) {
  const Values parameters{parameter({5, 5}), parameter({time, 5, 5}), parameter({5, 5})};
  const auto turn = [&](const Values& carry, const Values& step) {
    const Value mixed = tanh(matmul(step[0], carry[0]) * 0.3);
    return Scanned{{tanh(matmul(matmul(mixed, parameters[2]), step[0]) * 0.2)}};
  };
  check({parameters, scan({parameters[0]}, {parameters[1]}, turn).carry});
}

TEST_F(Gradient, ThroughAMapWhoseInputsDependOnEachOther) {
  const Value x = parameter({batch, 5});
  const Value w = parameter({5, 7});
  check({{x, w}, map({x, tanh(x)}, [&](const Values& some) {
           return Values{tanh(matmul(some[0] * some[1], w) + sum(w, 0))};
         })});
}

TEST_F(Gradient, OfRandomGraphs) {
  for (int trial = 0; trial < 15; ++trial) {
    SCOPED_TRACE(trial);
    Values pool{parameter({batch, time, 5}), parameter({batch, time, 9})};
    Function function{pool};
    while (pool.size() < 9) pool.push_back(random_operation(pool));
    function.results = {pool.back(), pool[6]};
    check(function);
  }
}

TEST_F(Gradient, FrozenLayersAddNoStep) {
  const Value x = parameter({8, 5});
  const Value w = parameter({16, 3});
  const Value loss = mean(square(matmul(tanh(dense(tanh(dense(x, 16)), 16)), w)));
  const cpu::Executable compiled = cpu::compile({{x, w}, gradients(loss, {w})});
  EXPECT_EQ(count_steps(compiled.program, "matmul"), 3);
  EXPECT_EQ(count_steps(compiled.program, "outer products"), 1);
}

TEST_F(Gradient, AMatrixGetsItsGradientBeforeTheLayersUnderIt) {
  Values matrices;
  const Value x = parameter({8, 5});
  Value y = x;
  for (int layer = 0; layer < 4; ++layer) y = matmul(y, matrices.emplace_back(parameter({5, 5})));
  Function function{matrices, gradients(mean(square(y)), matrices)};
  function.parameters.push_back(x);
  std::string order;
  for (const std::string& name : cpu::compile(function).program.step_names()) {
    if (name == "matmul" || name == "outer products") order += name[0];
  }
  EXPECT_TRUE(order.starts_with("mmmmomom")) << order;
}

TEST_F(Gradient, ARecurrenceRunsOnceEachWayAndItsWeightsGradientIsOneProduct) {
  const Values parameters{parameter({3, 5}), parameter({4, 3, 5}), parameter({5, 5})};
  const Value loss =
      mean(square(recurrence(parameters[0], parameters[1], parameters[2]).outputs[0]));
  const cpu::Executable compiled =
      cpu::compile({parameters, {loss, gradients(loss, {parameters[2]})[0]}});
  EXPECT_EQ(count_steps(compiled.program, "scan"), 2);
  EXPECT_EQ(count_steps(compiled.program, "outer products"), 1);
  for (const cpu::Step& step : compiled.program.steps) {
    if (step.body) {
      EXPECT_EQ(count_steps(*step.body, "matmul"), 1);
      for (const cpu::Step& inner : step.body->steps)
        EXPECT_EQ(inner.is_invariant, inner.name == "pack") << inner.name;
    }
  }
}

TEST_F(Gradient, ASubstituteOfAnotherShapeIsRefused) {
  const Value x = parameter({3, 5});
  const Substitution narrower{{{x, parameter({5})}}};
  EXPECT_TRUE(test::fails_with([&] { narrower({tanh(x)}); }, {"[5]", "[3, 5]"}));
  EXPECT_TRUE(test::fails_with([&] { call({{x}, {x}}, {x, x}); }, {"2 arguments"}));
}

TEST_F(Gradient, ASubstitutionReachesTheWeightsInALoopAndFixesNamedAxes) {
  const std::vector<float> values = test::normal_values(25, random);
  const Value w = weight("w", {5, 5}, [&] { return Array::from_floats({5, 5}, values); });
  Function stored{{parameter({batch, 5}), parameter({time, batch, 5})}};
  stored.results = {
      flatten(recurrence(stored.parameters[0], stored.parameters[1], w).outputs[0], 0)};

  Function changing{{parameter({3, 5}), parameter({4, 3, 5}), parameter({5, 5})}};
  const Values called = call(stored, {changing.parameters[0], changing.parameters[1]});
  changing.results = Substitution{{{find_weights(called).at("w"), changing.parameters[2]}}}(called);
  EXPECT_EQ(changing.results[0].shape(), Dims{60});
  EXPECT_TRUE(find_weights(changing.results).empty());

  std::vector<Tensor> arguments;
  for (const Shape& shape : {Shape{3, 5}, Shape{4, 3, 5}})
    arguments.push_back(evaluate_constant(random_weight(shape, random)));
  const Tensor expected = evaluate(stored, arguments, {3, 4})[0];
  arguments.push_back(evaluate_constant(w));
  EXPECT_TRUE(
      test::are_close(evaluate(changing, arguments, {})[0]->floats(), expected->floats(), 0));
  check(changing);
  EXPECT_TRUE(test::fails_with([&] { call(stored, {parameter({3, 5}), parameter({4, 2, 5})}); },
                               {"[time, batch, 5]", "[4, 2, 5]"}));
}

}  // namespace
}  // namespace motoric::graph
