// The gradients of convolution, pooling, attention and take.

#include "gradient_harness.h"
#include "random_graphs.h"

namespace motoric::graph {
namespace {

using Floats = std::vector<float>;

class LayersGradient : public RandomGraphs {
 protected:
  std::size_t size(std::size_t most) { return test::draw_size(random, 1, most); }

  /// One slide or two, and an input [batch, ..., channels] that they fit.
  std::pair<Value, std::vector<Slide>> random_windows(std::size_t channels) {
    std::vector<Slide> slides(size(2));
    Dims shape{batch};
    for (Slide& slide : slides) {
      const std::size_t window = size(5);
      slide = {window, size(4), size(window) - 1, size(window) - 1};
      shape.emplace_back(window - std::min(window, slide.padded(1)) + size(7));
    }
    shape.emplace_back(channels);
    return {parameter(shape), slides};
  }

  /// Scaled, so that the sums over all the windows stay near 1.
  static Function convolution(const Value& x, const std::vector<Slide>& slides, std::size_t outputs,
                              double scale) {
    const std::size_t taps = slides[0].size * (slides.size() == 2 ? slides[1].size : 1);
    const Value kernel = parameter({taps, x.dim(-1), outputs});
    return {{x, kernel}, {convolve(x, kernel, slides) * scale}};
  }

  /// The cotangents of the parameters, as the compiled gradient of Σ result² / 2 gives them.
  static std::vector<Floats> run(const Function& function, const std::vector<Floats>& arguments,
                                 std::size_t threads) {
    const cpu::Executable executable = cpu::compile(
        {function.parameters, pull_back(function.results, function.results, function.parameters)});
    cpu::Executor executor(executable, {}, threads);
    for (std::size_t i = 0; i < arguments.size(); ++i)
      std::ranges::copy(arguments[i], executor.argument(i));
    executor.run({});
    std::vector<Floats> cotangents = arguments;
    for (std::size_t i = 0; i < arguments.size(); ++i)
      std::copy_n(executor.result(i), arguments[i].size(), cotangents[i].begin());
    return cotangents;
  }

  void expect_the_same_for_any_team(const Function& function) {
    std::vector<Floats> arguments;
    for (const Value& value : function.parameters)
      arguments.push_back(test::normal_values(product(value.shape()).fixed(), random));
    const std::vector<Floats> alone = run(function, arguments, 1);
    EXPECT_NE(alone[0][0], 0);
    for (const std::size_t threads : {2, 3, 7})
      EXPECT_TRUE(run(function, arguments, threads) == alone);
  }

  Dim tokens = Dim::named(1, "tokens");
};

TEST_F(LayersGradient, OfConvolutionsOfAnyWindow) {
  for (int trial = 0; trial < 60; ++trial) {
    SCOPED_TRACE(trial);
    const auto [x, slides] = random_windows(size(trial % 6 == 0 ? 19 : 3));
    expect_right_gradient(convolution(x, slides, size(trial % 5 == 0 ? 21 : 3), 0.3), {3}, random);
  }
}

TEST_F(LayersGradient, OfAKernelOverManyWindows) {
  for (const std::size_t count : {7, 11}) {
    expect_right_gradient(
        convolution(parameter({batch, 30, 15, 2}), {{3, 2, 0, 1}, {2, 1, 1, 0}}, 3, 0.05), {count},
        random);
  }
  expect_right_gradient(convolution(parameter({batch, 2, 600, 2}), {{3, 1, 1, 1}}, 3, 0.05), {3},
                        random);
}

TEST_F(LayersGradient, OfAWideConvolutionByWinogradsMethod) {
  const Slide slide{3, 1, 1, 1};
  const Values both{parameter({batch, 6, 7, 33}), parameter({3, 3, 33, 35})};
  const Values y{convolve(both[0] * 0.2, both[1] * 0.2, {slide, slide})};
  const auto steps = cpu::compile({both, pull_back(y, y, {both[0]})}).program.step_names();
  EXPECT_EQ(std::ranges::count(steps, "winograd convolve"), 2);
  expect_right_gradient({both, y}, {2}, random);
}

TEST_F(LayersGradient, OfWideSignalsByWinogradsMethod) {
  for (const auto& [length, slide] :
       {std::pair<std::size_t, Slide>(9, {3, 1, 1, 1}), {10, {3, 1, 2, 0}}}) {
    const Values all{parameter({16, length, 97}), parameter({3, 97, 96}), parameter({96})};
    const Value product = convolve(all[0] * 0.2, all[1] * 0.2, {slide}) + all[2];
    const Values y{tanh(product + broadcast_to(sin(all[2]), product.shape()))};
    const auto steps = cpu::compile({all, pull_back(y, y, all)}).program.step_names();
    for (const char* step : {"convolve+bias+addend+tanh", "convolve", "kernel gradient"})
      EXPECT_EQ(std::ranges::count(steps, std::string("winograd ") + step), 1) << step;
    const Values seeded{all[0], all[1], all[2], parameter(product.shape())};
    expect_equal_to_reference({seeded, pull_back(y, {seeded[3]}, all)}, {}, {}, random);
  }
}

TEST_F(LayersGradient, OfManySmallImagesSkipsThePaddingAndTheStridesGaps) {
  struct Case {
    std::size_t height;
    std::size_t width;
    Slide slide;
  };
  for (const auto& [height, width, slide] : {Case{1, 1, {3, 1, 1, 1}}, Case{2, 3, {3, 1, 1, 1}},
                                             Case{3, 4, {3, 2, 1, 1}}, Case{1, 2, {4, 3, 3, 1}}}) {
    const Values all{parameter({12, height, width, 33}),
                     parameter({slide.size, slide.size, 33, 34}), parameter({34})};
    const Value product = convolve(all[0] * 0.3, all[1] * 0.3, {slide, slide}) + all[2];
    const Values y{tanh(product + broadcast_to(sin(all[2]), product.shape()))};
    const auto steps = cpu::compile({all, pull_back(y, y, {all[0]})}).program.step_names();
    EXPECT_EQ(std::ranges::count(steps, "tapwise convolve+bias+addend+tanh"), 1);
    EXPECT_EQ(std::ranges::count(steps, "image gradient"), 1);
    expect_right_gradient({all, y}, {}, random);
  }
}

TEST_F(LayersGradient, OfAMatrixOfAnySizeNeedsNoCopyOfItsInput) {
  for (const auto& [depth, columns] :
       {std::pair<std::size_t, std::size_t>(2, 1), {7, 64}, {270, 19}, {13, 275}}) {
    const Values both{parameter({batch, depth}), parameter({depth, columns})};
    const Values y{matmul(both[0], both[1]) * 0.1};
    const Function backward{{both[0], parameter(y[0].shape())}};
    const Values of_matrix =
        pull_back({matmul(both[0], both[1])}, {backward.parameters[1]}, {both[1]});
    EXPECT_EQ(cpu::compile({backward.parameters, of_matrix}).program.step_names(),
              std::vector<std::string>{"outer products"});
    expect_right_gradient({both, y}, {101}, random);
  }
}

TEST_F(LayersGradient, OfPoolsOfAnyWindow) {
  for (int trial = 0; trial < 20; ++trial) {
    SCOPED_TRACE(trial);
    const auto [x, slides] = random_windows(size(19));
    // The pixels are held apart, since a difference that spans a change of winner is no judge.
    const Shape image = to_shape(without_axis(x.shape(), 0), {});
    const Value apart = tabulate(element_count(image), [](std::size_t i) {
      return static_cast<double>(i * 37 % 127) / 4 - 24;
    });
    expect_right_gradient({{x}, {max_pool(reshape(apart, to_dims(image)) + tanh(x) / 9, slides)}},
                          {2}, random);
  }
}

TEST_F(LayersGradient, OfEqualPixelsTheFirstGetsAllAndThePaddingNone) {
  const Value x = parameter({2, 3, 1});
  const Function pool{{x}, {max_pool(x, {{2}, {2, 1, 1, 0}})}};
  const Floats pixels{-3, -1, -1, -3, -1, -1};
  const Floats expected{-3, -2, 0, 0, 0, 0};
  EXPECT_EQ(run(pool, {pixels}, 1)[0], expected);
  const std::array arguments{evaluate_constant(constant({2, 3, 1}, pixels))};
  const Tensor plain =
      evaluate({{x}, pull_back(pool.results, pool.results, {x})}, arguments, {})[0];
  EXPECT_TRUE(test::are_close(plain->floats(), expected, 0));
}

TEST_F(LayersGradient, OfAttentionOfAnySizeAndMask) {
  for (std::size_t trial = 0; trial < 18; ++trial) {
    SCOPED_TRACE(trial);
    const std::size_t heads = size(2);
    const std::size_t key_size = trial == 1 ? 67 : size(9);
    const std::size_t keys = trial == 16 ? 70 : size(15);
    const Value q = parameter({batch, 1 + 4 * trial + trial / 16, heads, key_size});
    const Value k = parameter({batch, tokens, heads, key_size});
    const Value v = parameter({batch, tokens, heads, trial == 2 ? 67 : size(9)});
    // The first group hides every key, and the second hides the first and each third after it.
    const Value order = iota(tokens);
    const Value mask = expand_dims(iota(batch), -1) * greater(abs(sin(order * 1.0471976)), 0.1);
    const Value dropout =
        1.25 * greater(sin(expand_dims(iota(q.dim(1)), -1) * 3 + order * 2), -0.6);
    const AttentionMask masks{trial % 2 == 0, trial % 3 == 0 ? mask : Value(),
                              trial % 4 < 2 ? dropout : Value()};
    expect_right_gradient({{q, k, v}, {attention(q * 0.4, k, v, masks)}}, {2, keys}, random);
  }
}

TEST_F(LayersGradient, OfManyShortSequences) {
  for (std::size_t trial = 0; trial < 10; ++trial) {
    SCOPED_TRACE(trial);
    const std::size_t heads = 1 + trial % 3;
    const Value q = parameter({batch, 1 + trial, heads, 7 + size(11)});
    const Value k = parameter({batch, tokens, heads, q.dim(3)});
    const Value v = parameter({batch, tokens, heads, 7 + size(11)});
    const Value dropout =
        1.25 * greater(sin(expand_dims(iota(q.dim(1)), -1) * 3 + iota(tokens) * 2), -0.6);
    const AttentionMask masks{.is_causal = trial % 2 == 0,
                              .dropout = trial % 4 < 2 ? dropout : Value()};
    expect_right_gradient({{q, k, v}, {attention(q * 0.3, k, v, masks)}}, {29 / heads, size(11)},
                          random);
  }
}

TEST_F(LayersGradient, OfKeysThatAllQueriesShare) {
  const Value q = parameter({batch, 5, 2, 3});
  const Value k = parameter({tokens, 2, 3});
  for (const bool is_causal : {false, true})
    expect_right_gradient({{q, k}, {attention(q, k, k, {is_causal, iota(tokens)})}}, {3, 6},
                          random);
}

TEST_F(LayersGradient, WhatIsTakenTwiceGetsTheSum) {
  const Value x = parameter({batch, 5, 19});
  const Value indices = constant({6}, {3, 0, 3, 4, 3, 0});
  expect_right_gradient(
      {{x}, {take(x, indices, 1), take(x, indices, 2), take(x, minimum(iota(time), 2), 1)}}, {3, 7},
      random);
}

TEST_F(LayersGradient, IsTheSameBitForBitForAnyTeam) {
  const Values parameters{parameter({5, 40, 36, 3}), parameter({3, 3, 3, 32}),
                          parameter({3, 3, 32, 32})};
  const Slide halving{3, 2, 1, 1};
  const Slide same{3, 1, 1, 1};
  Value x =
      max_pool(convolve(parameters[0], parameters[1], {halving, halving}), {halving, halving});
  x = reshape(tanh(convolve(x, parameters[2], {same, same}) * 0.01), {5, 90, 2, 16});
  const Value picks = tabulate(70, [](std::size_t i) { return static_cast<double>(i * i % 90); });
  expect_the_same_for_any_team({parameters, {attention(take(x, picks, 1), x, x, {true})}});
}

TEST_F(LayersGradient, OfManySmallItemsIsTheSameBitForBitForAnyTeam) {
  const Values parameters{parameter({40, 3, 3, 32}), parameter({3, 3, 32, 80}),
                          parameter({80, 32})};
  const Slide halving{3, 2, 1, 1};
  const Value features = tanh(convolve(parameters[0], parameters[1], {halving, halving}) * 0.1);
  const Value x = reshape(matmul(features, parameters[2]) * 0.1, {40, 4, 2, 16});
  expect_the_same_for_any_team({parameters, {attention(x, x, x, {true})}});
}

}  // namespace
}  // namespace motoric::graph
