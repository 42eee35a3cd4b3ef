#pragma once

#include <functional>
#include <map>
#include <string>

#include "graph/graph.h"

namespace motoric::nn {

/// How layers act while they learn, and what they leave for the learner. It may change between two
/// uses of a layer.
struct Training {
  /// Gives the factors [queries, keys] of one attention's dropout. If it is empty there is none.
  std::function<graph::Value(graph::Dims)> attention_dropout;
  /// Whether batch norm takes the batch's mean and variance, and moves the stored ones towards
  /// them.
  bool uses_batch_statistics = false;
  /// The statistics that have been moved, by path. Later uses of the stored ones take these.
  std::map<std::string, graph::Value> statistics;
};

}  // namespace motoric::nn
