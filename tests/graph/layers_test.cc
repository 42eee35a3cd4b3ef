// Convolution, pooling, attention and maps, and the passes that serve them, against the references.

#include "graph/passes/passes.h"
#include "graph/primitives/source.h"
#include "random_graphs.h"
#include "support/support.h"

namespace motoric::graph {
namespace {

using test::draw_size;
using Names = std::vector<std::string>;

class Layers : public RandomGraphs {
 protected:
  std::size_t size(std::size_t most) { return draw_size(random, 1, most); }

  Slide random_slide() {
    const std::size_t window = size(4);
    return {window, size(3), size(window) - 1, size(window) - 1};
  }

  /// x [items, tokens, 8], with two heads.
  Value transformer_layer(const Value& x, const Value& context, bool is_causal) {
    const auto heads = [&](const Value& from) {
      Dims shape = with_axis(from.shape(), -1, 2);
      shape.emplace_back(4);
      return reshape(dense(from, 8), shape);
    };
    const Value mixed =
        flatten(attention(heads(x), heads(context), heads(context), {is_causal}), -2);
    const Value y = layer_norm(x + dense(mixed, 8), random_weight({8}, random),
                               random_weight({8}, random), 0.1);
    return y + dense(gelu(dense(y, 11)), 8) * random_weight({x.dim(1).fixed(), 1}, random);
  }

  Dim tokens = Dim::named(1, "tokens");
};

TEST_F(Layers, ConvolutionsAndPoolsOfAnyWindowEqualTheirReferences) {
  for (int trial = 0; trial < 30; ++trial) {
    SCOPED_TRACE(trial);
    std::vector<Slide> slides{random_slide(), random_slide()};
    slides.resize(size(2));
    Dims shape{batch};
    Shape kernel;
    for (const Slide& slide : slides) {
      shape.emplace_back(slide.size - 1 + size(6));
      kernel.push_back(slide.size);
    }
    kernel.insert(kernel.end(), {size(19), size(21)});
    shape.emplace_back(kernel[slides.size()]);
    const Value x = parameter(shape);
    const Value y =
        convolve(x, random_weight(kernel, random), slides) + random_weight({kernel.back()}, random);
    expect_equal_to_reference({{x}, {relu(y), max_pool(x, slides)}}, {3}, {1}, random);
  }
}

TEST_F(Layers, DeepWindowsAreTakenInBlocks) {
  const Value x = parameter({batch, 3, 4, 150});
  const Value y = convolve(x, random_weight({3, 2, 150, 5}, random, 0.03F), {{3, 1, 1, 1}, {2, 2}});
  expect_equal_to_reference({{x}, {y}}, {2}, {1}, random);
}

TEST_F(Layers, WinogradEqualsThePlainConvolutionOnOddSizes) {
  // The last has the larger tile.
  for (const auto& [padding, height, width] :
       {std::array<std::size_t, 3>{0, 9, 8}, {1, 6, 7}, {1, 13, 14}}) {
    const Slide slide{3, 1, padding, padding};
    const Value x = parameter({batch, height, width, 33});
    const Value plain = convolve(x, random_weight({3, 3, 33, 35}, random, 0.06F), {slide, slide});
    const Value skip = parameter(plain.shape());
    const Function function{
        {x, skip}, {padding == 0 ? plain : tanh(plain + random_weight({35}, random) + skip)}};
    EXPECT_TRUE(cpu::compile(function).program.steps.at(0).name.starts_with("winograd"));
    expect_equal_to_reference(function, {height < 13 ? 5U : 1U}, {1}, random);
  }
}

TEST_F(Layers, WinogradEqualsThePlainConvolutionOfASignal) {
  const Value x = parameter({batch, 9, 129});
  const Value y = convolve(x, random_weight({3, 129, 130}, random, 0.05F), {{3, 1, 2, 0}});
  const Function function{{x}, {tanh(y + random_weight({130}, random))}};
  EXPECT_TRUE(cpu::compile(function).program.steps.at(0).name.starts_with("winograd"));
  expect_equal_to_reference(function, {2}, {1}, random);
}

TEST_F(Layers, ABatchNormFoldsIntoTheConvolutionBeforeIt) {
  const Value x = parameter({batch, 5, 3});
  const auto row = [&] { return random_weight({4}, random); };
  const Value y = convolve(x, random_weight({2, 3, 4}, random), {{2}});
  const Function function{{x}, {relu((y - row()) * row() + row())}};
  EXPECT_EQ(cpu::compile(function).program.step_names(), Names{"convolve+bias+relu"});
  expect_equal_to_reference(function, {2}, {1}, random);
}

TEST_F(Layers, AttentionOfAnySizeAndMaskEqualsItsReference) {
  for (std::size_t trial = 0; trial < 24; ++trial) {
    SCOPED_TRACE(trial);
    const std::size_t heads = size(2);
    const std::size_t key_size = size(13);
    const bool has_long_values = trial == 5;
    const Value q = parameter({batch, has_long_values ? 3 : 1 + 3 * trial, heads, key_size});
    const Value k = parameter({batch, tokens, heads, key_size});
    const Value v = parameter({batch, tokens, heads, has_long_values ? 131 : size(13)});
    const Value mask = parameter({batch, tokens});
    const Value dropout = parameter({q.dim(1), tokens});
    const AttentionMask masks{trial % 2 == 0, trial % 3 == 0 ? relu(mask) : Value(),
                              trial % 4 > 1 ? relu(dropout) : Value()};
    expect_equal_to_reference({{q, k, v, mask, dropout}, {attention(q, k, v, masks)}},
                              {2, 13 + size(9)}, {1, size(3)}, random);
  }
}

TEST_F(Layers, ASequenceAttendsTheSameBitForBitAloneAndAmongMany) {
  const Value x = parameter({batch, 7, 1, 12});
  const std::vector<float> values = test::normal_values(std::size_t{31} * 7 * 12, random);
  for (const kernels::Isa& isa : kernels::supported_isas()) {
    for (const bool is_causal : {false, true}) {
      const cpu::Executable executable =
          cpu::compile({{x}, {slice(attention(x, x, x, {is_causal}), 1, 1, 6)}}, isa);
      cpu::Executor executor(executable, {31}, 1);
      std::ranges::copy(values, executor.argument(0));
      const auto first_of = [&](std::size_t count) {
        executor.run({count});
        return std::vector(executor.result(0), executor.result(0) + 60);
      };
      EXPECT_EQ(first_of(1), first_of(31)) << isa.name;
    }
  }
}

TEST_F(Layers, AFewQueriesAttendBeforeTheKeysAndValuesAreProjected) {
  const Value x = parameter({batch, 17, 5});
  const Value mask = parameter({batch, 17});
  const auto heads = [&](const Value& y) {
    return reshape(y, {batch, 17, 2, y.dim(-1).fixed() / 2});
  };
  const auto attend = [&](const AttentionMask& masks) {
    const Value v = matmul(tanh(x), random_weight({5, 34}, random)) + random_weight({34}, random);
    const Value y = attention(heads(dense(x, 32)), heads(dense(x, 32)), heads(v), masks);
    return Function{{x, mask}, {slice(y, 1, 3, 5)}};
  };
  const auto projects_all = [](const Function& function) {
    return std::ranges::any_of(runtime_nodes(function), [](const auto& node) {
      return node->primitive->name() == "matmul" && node->shapes[0][1] == 17;
    });
  };
  const std::array arguments{evaluate_constant(random_weight({3, 17, 5}, random, 1)),
                             evaluate_constant(relu(random_weight({3, 17}, random)))};
  for (const Function& function : {attend({}), attend({.keys = mask})}) {
    const Function prepared = prepare_for_gradient(function);
    EXPECT_FALSE(projects_all(prepared));
    EXPECT_TRUE(test::are_close(evaluate(prepared, arguments, {3})[0]->floats(),
                                evaluate(function, arguments, {3})[0]->floats(), 1e-6));
  }
  EXPECT_TRUE(projects_all(prepare_for_gradient(attend({.is_causal = true}))));
  EXPECT_TRUE(projects_all(prepare_for_gradient(attend({.dropout = zeros({17, 17})}))));
}

TEST_F(Layers, DropoutScalesTheWeightsOfEachQueryWithoutNormalisingThemAgain) {
  // Equal logits give each of the two keys a half. The keys serve both groups.
  const Value dropout = constant({3, 2}, {2, 0, 0, 2, 2, 2});
  const Value y = attention(zeros({2, 3, 1, 1}), zeros({2, 1, 1}), constant({2, 1, 1}, {1, 10}),
                            {.dropout = dropout});
  EXPECT_TRUE(test::are_close(evaluate({{}, {y}}, {}, {})[0]->floats(),
                              std::vector<float>{1, 10, 11, 1, 10, 11}, 0));
}

TEST_F(Layers, DropoutFollowsTheQueriesInUse) {
  const Value x = parameter({batch, 9, 2, 4});
  const Value dropout = parameter({9, 9});
  const Value y = attention(x, x, x, {.is_causal = true, .dropout = relu(dropout)});
  expect_equal_to_reference({{x, dropout}, {slice(y, 1, 4, 7)}}, {2}, {1}, random);
}

TEST_F(Layers, SelectionsEqualTheirReferences) {
  const Value scores = parameter({37});
  const Value rows = parameter({batch, 37, 3});
  const Value ties = relu(scores);
  expect_equal_to_reference(
      {{scores, rows},
       {take(rows, top_k(ties, 30), 1), top_k(swap_axes(rows, 1, 2), 2), iota(batch) * 2}},
      {4}, {2}, random);
}

TEST_F(Layers, OnlyTheRowsInUseAreComputed) {
  for (const bool is_causal : {false, true}) {
    const Value x = parameter({batch, 9, 8});
    const Value first = transformer_layer(x, x, is_causal);
    const Function function{{x}, {slice(transformer_layer(first, first, is_causal), 1, 4, 6)}};
    expect_equal_to_reference(function, {2}, {1}, random);

    std::vector<Dims> hidden_layers;
    for (const cpu::Buffer& buffer : cpu::compile(function).program.buffers) {
      if (buffer.kind == cpu::Buffer::Kind::temporary && buffer.shape.back() == 11)
        hidden_layers.push_back(buffer.shape);
    }
    EXPECT_EQ(hidden_layers, (std::vector<Dims>{{batch, 9, 11}, {batch, 2, 11}}));
  }
}

TEST_F(Layers, AMapHoistsWhatItsItemsShareAndTakesThemInTiles) {
  const Value items = parameter({batch, 3, 8});
  const Value context = parameter({5, 8});
  const Values results = map({items}, [&](const Values& some) {
    const Value y = transformer_layer(some[0], context, false);
    // A temporary so large that only a few items fit in a tile.
    const Value wide =
        broadcast_to(expand_dims(slice(sum(y, 1), 1, 0, 1), -1), {y.dim(0), 1, 9000});
    return Values{y, take(tanh(wide), constant({1}, {77}), 2),
                  broadcast_to(context, {y.dim(0), 5, 8})};
  });
  const Function function{{items, context}, results};
  const cpu::Executable executable = cpu::compile(function);
  EXPECT_EQ(executable.program.step_names(), (Names{"matmul+bias", "matmul+bias", "map"}));
  EXPECT_LT(executable.program.steps.back().tile, 13);
  expect_equal_to_reference(function, {13}, {1}, random);
}

TEST_F(Layers, AnItemThatIsNotWantedGetsTheResultOfTheLastThatIs) {
  const Value items = parameter({6, 8});
  const auto twice = [](const Values& some) { return Values{2 * some[0]}; };
  const Value some = map_where(constant({5}, {0, 1, 0, 0, 1}), {iota(5)}, twice)[0];
  EXPECT_TRUE(std::ranges::equal(evaluate_constant(some)->floats(), std::array{0, 2, 2, 2, 8}));

  for (const double threshold : {-9.0, -0.5, 0.0, 0.5, 9.0}) {
    const Value draws = parameter({6});
    const Values results = map_where(greater(draws, threshold), {items}, [&](const Values& rows) {
      return Values{tanh(matmul(rows[0], random_weight({8, 3}, random))), rows[0]};
    });
    expect_equal_to_reference({{items, draws}, results}, {}, {}, random);
  }
}

TEST_F(Layers, BFloat16WeightsStayNarrowAndLoseNothing) {
  // Deeper than one block, and no multiple of any panel.
  const Shape shape{531, 157};
  std::vector<float> values = test::normal_values(element_count(shape), random);
  for (float& value : values) value = widen(narrow_again(value / 20));
  Constant stored("w", shape, [&] { return Array::from_floats(shape, values); });
  stored.is_narrow = true;
  const Value narrow = apply(std::move(stored), {});

  const Value x = parameter({batch, 531});
  const Value rows = take(narrow, 530 * greater(sum(x, 1), 0), 0);
  expect_equal_to_reference({{x}, {tanh(matmul(x, narrow) + 1), rows}}, {141}, {1}, random);
  EXPECT_TRUE(stays_narrow(narrow));
  EXPECT_FALSE(stays_narrow(2 * narrow));
}

TEST_F(Layers, AMapInsideAMapIsRefused) {
  const auto inner = [](const Values& some) {
    return map(some, [](const Values& same) { return same; });
  };
  EXPECT_TRUE(test::fails_with([&] { map({parameter({batch})}, inner); }, {"inside another map"}));
}

}  // namespace
}  // namespace motoric::graph
