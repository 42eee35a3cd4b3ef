#pragma once

#include "graph/graph.h"

namespace motoric::graph {

/// Builds a changed copy of a graph, node by node in order. What is not replaced stays shared.
class Rewriter {
 public:
  /// What `old` has become.
  Value operator[](const Value& old) const;
  Values operator[](const Values& old) const;

  void replace(const Value& old, Value replacement);
  void replace(const std::shared_ptr<const Node>& old, const Values& replacements);
  /// Applies the node's primitive again, if any of its inputs has been replaced.
  void carry_over(const std::shared_ptr<const Node>& old);

 private:
  ValueMap<Value> replacements_;
};

}  // namespace motoric::graph
