#pragma once

#include "graph/graph.h"

namespace motoric::graph::cpu {

/// f(constant), as a constant. The kernels compute it when the weights load, with a copy of their
/// own of f's, since a whole network is too much for the references that fold other constants.
Value precompute(const std::function<Value(const Value&)>& f, const Value& constant);

}  // namespace motoric::graph::cpu
