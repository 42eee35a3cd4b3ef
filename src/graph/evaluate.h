#pragma once

#include "graph/graph.h"

namespace motoric::graph {

/// Computes a function by its primitives' references: slow, plain, and the judge of all that is
/// fast.
std::vector<Tensor> evaluate(const Function& function, std::span<const Tensor> arguments,
                             const Sizes& sizes);

Tensor evaluate_constant(const Value& value);

}  // namespace motoric::graph
