#pragma once

// Reverse-mode differentiation. A gradient is one more graph over the same values, so it is
// optimised, planned and run like any other.

#include "graph/graph.h"

namespace motoric::graph {

/// The cotangents of `sources`, given those of `results`. An absent value is zero, on either side.
/// Nothing is built for a part of the graph that depends on no source.
Values pull_back(const Values& results, const Values& cotangents, const Values& sources);

/// ∂loss/∂source for each source, where the loss is one number.
Values gradients(const Value& loss, const Values& sources);

}  // namespace motoric::graph
