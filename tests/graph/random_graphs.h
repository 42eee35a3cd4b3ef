#pragma once

#include "harness.h"

namespace motoric::graph {

/// A fixture that builds layers with random weights, and whole graphs of them.
class RandomGraphs : public testing::Test {
 protected:
  Value dense(const Value& x, std::size_t outputs) {
    return matmul(x, random_weight({x.dim(-1).fixed(), outputs}, random)) +
           random_weight({outputs}, random);
  }

  Value norm(const Value& x) {
    const Shape features{x.dim(-1).fixed()};
    return layer_norm(x, random_weight(features, random), random_weight(features, random), 0.1);
  }

  /// One more value [batch, time, n], from any of those so far.
  Value random_operation(const Values& pool) {
    const Value x =
        pool[pool.size() - test::draw_size(random, 1, std::min<std::size_t>(pool.size(), 3))];
    Value other = pool[test::draw_size(random, 0, pool.size() - 1)];
    const std::size_t width = x.dim(-1).fixed();
    const std::size_t cut = test::draw_size(random, 0, width - 1);
    const std::size_t choice = test::draw_size(random, 0, 10);
    if (choice < 3 && other.shape() != x.shape()) other = dense(other, width);
    switch (choice) {
      case 0: return x + other;
      case 1: return tanh(x) * other - random_weight({width}, random);
      case 2: return sigmoid(other) * x + x / (1 + abs(other));
      case 3: return dense(x, test::draw_size(random, 1, 20));
      case 4: return elementwise(Op::gelu, {x});
      case 5: return norm(x);
      case 6: return slice(x, -1, cut, test::draw_size(random, cut + 1, width));
      case 7: return concatenate({x, slice(other, -1, 0, 1)}, -1);
      case 8: return x - expand_dims(mean(other, -1), -1);
      case 9: return swap_axes(dense(swap_axes(x, 0, 1), 3), 0, 1);
      default: return recur(x, swap_axes(other, 0, 1));
    }
  }

  Value recur(const Value& x, const Value& sequence) {
    const Value start = tanh(sum(x, 1));
    const Scanned result = scan({start}, {sequence}, [&](const Values& carry, const Values& step) {
      const Value next = tanh(carry[0] * 0.5 + dense(step[0], start.dim(-1).fixed()) + exp(start));
      return Scanned{{next}, {carry[0]}};
    });
    return swap_axes(result.outputs[0], 0, 1) + expand_dims(result.carry[0], 1);
  }

  Random random{7};
  Dim batch = Dim::named(0, "batch");
  Dim time = Dim::named(1, "time");
};

}  // namespace motoric::graph
