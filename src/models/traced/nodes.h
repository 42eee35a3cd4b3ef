#pragma once

#include <map>

#include "graph/graph.h"
#include "models/traced/item.h"

namespace motoric::models::traced {

/// What the nodes of a file may refer to, and how much they may ask for.
struct Surroundings {
  std::map<std::string, graph::Value> inputs;
  graph::Values weights;
  std::optional<graph::Dim> batch;
  std::size_t most_elements = max_elements;  ///< of any array, for each row of the batch
  std::size_t most_turns = 1 << 24;          ///< of loops within each other, multiplied
};

/// Whole numbers above zero, "batch", or such as "3*batch".
graph::Dims read_dims(const Item& shape, const std::optional<graph::Dim>& batch);

/// The value of each node, or none for a scan, whose results are nodes of their own. No value loses
/// the batch axis, so none that is constant depends on its size.
graph::Values read_nodes(const Item& nodes, const Surroundings& surroundings);

}  // namespace motoric::models::traced
