#pragma once

#include <cmath>
#include <numeric>

#include "graph/gradient.h"
#include "harness.h"

namespace motoric::graph {

/// Expects the cotangents of all the parameters to agree with central differences of the
/// references, along a random direction for each, and the compiled gradient to equal its own
/// references.
inline void expect_right_gradient(const Function& function, const Sizes& sizes, Random& random) {
  const auto draw = [&](const Value& like) {
    const Shape shape = to_shape(like.shape(), sizes);
    return std::make_shared<Array>(
        Array::from_floats(shape, test::normal_values(element_count(shape), random)));
  };
  const auto dot = [](const Tensor& a, const Tensor& b) {
    return std::inner_product(a->floats().begin(), a->floats().end(), b->floats().begin(), 0.0);
  };

  Function backward{function.parameters};
  Values seeds;
  for (const Value& result : function.results)
    seeds.push_back(backward.parameters.emplace_back(parameter(result.shape())));
  backward.results = pull_back(function.results, seeds, function.parameters);
  const std::size_t count = function.parameters.size();
  for (std::size_t i = 0; i < count; ++i) {
    if (!backward.results[i]) backward.results[i] = zeros(function.parameters[i].shape());
  }
  backward.results.insert(backward.results.end(), function.results.begin(), function.results.end());

  std::vector<Tensor> arguments;
  for (const Value& x : backward.parameters) arguments.push_back(draw(x));
  const std::vector<Tensor> cotangents = evaluate(backward, arguments, sizes);

  for (std::size_t i = 0; i < count; ++i) {
    const Tensor direction = draw(function.parameters[i]);
    const auto loss_at = [&](float step) {
      auto moved = std::make_shared<Array>(DType::float32, direction->shape());
      std::ranges::transform(arguments[i]->floats(), direction->floats(), moved->floats().begin(),
                             [=](float x, float d) { return x + step * d; });
      std::vector<Tensor> at(arguments.begin(),
                             arguments.begin() + std::ssize(function.parameters));
      at[i] = moved;
      double loss = 0;
      std::size_t seed = count;
      for (const Tensor& result : evaluate(function, at, sizes))
        loss += dot(result, arguments[seed++]);
      return loss;
    };
    // Rounding to float32 and the curvature each cost about a thousandth at this step. A wrong
    // element would be off by about the gradient's norm over √size.
    constexpr float step = 0x1p-10F;
    const double norm = std::sqrt(dot(cotangents[i], cotangents[i]));
    EXPECT_NEAR(dot(cotangents[i], direction), (loss_at(step) - loss_at(-step)) / (2 * step),
                5e-3 * (1 + norm))
        << "parameter " << i;
  }
  Sizes ones;
  ones.fill(1);
  expect_equal_to_reference(backward, sizes, ones, random);
}

}  // namespace motoric::graph
