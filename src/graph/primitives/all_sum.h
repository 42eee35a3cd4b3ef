#pragma once

#include "graph/graph.h"

namespace motoric::graph {

/// The sum of one value over several processes that run the same graph.
struct AllSum final : Primitive {
  using Exchange = std::function<void(std::span<float>)>;

  explicit AllSum(Exchange its_exchange) : exchange(std::move(its_exchange)) {}
  std::string name() const override { return "all_sum"; }
  std::vector<Dims> infer(const Values& inputs) const override { return {inputs[0].shape()}; }
  void reference(const Call& call) const override;
  /// Each process differentiates its own term, so the processes' gradients are still to be summed.
  Values gradient(const Backward& backward) const override { return backward.cotangents; }

  Exchange exchange;
};

}  // namespace motoric::graph
