#pragma once

#include "graph/graph.h"

namespace motoric::graph::cpu {

/// The nodes that a call has to compute, with each result as soon as all that it shares with others
/// is there. A layer's weights then get their gradient while its cotangent is still in cache, and
/// that cotangent's memory serves the next layer.
Nodes schedule(const Function& function);

}  // namespace motoric::graph::cpu
