#include <algorithm>

#include "graph/passes/passes.h"
#include "graph/primitives/loop.h"
#include "graph/rewrite.h"

namespace motoric::graph {
namespace {

/// Whether `longer` is the same run as `shorter`, and gives all its outputs and perhaps more.
bool covers(const Node& longer, const Node& shorter) {
  const Scan& a = *longer.as<Scan>();
  const Scan& b = *shorter.as<Scan>();
  return longer.inputs == shorter.inputs && a.body.parameters == b.body.parameters &&
         a.direction == b.direction &&
         std::ranges::mismatch(a.body.results, b.body.results).in2 == b.body.results.end();
}

}  // namespace

Function merge_scans(const Function& function) {
  const Nodes nodes = runtime_nodes(function);
  Nodes scans = nodes;
  std::erase_if(scans, [](const auto& node) { return node->template as<Scan>() == nullptr; });

  Rewriter rewriter;
  std::unordered_map<const Node*, Values> runs;
  for (const auto& node : nodes) {
    if (node->as<Scan>() == nullptr) {
      rewriter.carry_over(node);
      continue;
    }
    const Node* longest = node.get();
    for (const auto& other : scans) {
      if (covers(*other, *longest)) longest = other.get();
    }
    Values& outputs = runs[longest];
    if (outputs.empty()) outputs = apply(longest->primitive, rewriter[node->inputs]);
    rewriter.replace(node, {outputs.begin(), outputs.begin() + std::ssize(node->shapes)});
  }
  return {function.parameters, rewriter[function.results]};
}

}  // namespace motoric::graph
