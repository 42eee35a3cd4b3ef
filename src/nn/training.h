#pragma once

#include <functional>
#include <map>
#include <string>

#include "graph/graph.h"

namespace motoric::nn {

/// How layers act while they learn, and what they leave for the learner. It may change between two
/// uses of a layer.
struct Training {
  /// Whether the leaf at a path changes. A stacked one that does is read whole, so that it has one
  /// gradient. If this is empty, no stacked one may.
  std::function<bool(const std::string& path)> changes;
  /// Gives the factors [queries, keys] of one attention's dropout. If it is empty there is none.
  std::function<graph::Value(graph::Dims)> attention_dropout;
  /// Whether batch norm takes the batch's mean and variance, and moves the stored ones towards
  /// them.
  bool uses_batch_statistics = false;
  /// The statistics that have been moved, by path. Later uses of the stored ones take these.
  std::map<std::string, graph::Value> statistics;
};

}  // namespace motoric::nn
