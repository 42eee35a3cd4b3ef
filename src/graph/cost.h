#pragma once

#include "graph/graph.h"

namespace motoric::graph {

/// The plain way's operations for these nodes, and for all the turns of their loops, where each
/// named axis has size 1. A multiply-add counts as one, and so does any other result.
double count_operations(const Nodes& nodes);

}  // namespace motoric::graph
