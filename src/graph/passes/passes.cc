#include "graph/passes/passes.h"

#include "graph/primitives/loop.h"
#include "graph/rewrite.h"

namespace motoric::graph {
namespace {

Function optimise_loops(const Function& function) {
  Rewriter rewriter;
  for (const auto& node : runtime_nodes(function)) {
    if (const auto* loop = node->as<Loop>()) {
      rewriter.replace(node, apply(loop->with_body(optimise(loop->body)), rewriter[node->inputs]));
    } else {
      rewriter.carry_over(node);
    }
  }
  return {function.parameters, rewriter[function.results]};
}

}  // namespace

Function prepare_for_gradient(const Function& function) {
  return attend_before_projecting(drop_unused_rows(function));
}

Function optimise(const Function& function) {
  Function result = function;
  for (const auto pass : {merge_scans, optimise_loops, drop_unused_rows, attend_before_projecting,
                          fuse_epilogues, compose_products, fuse_elementwise})
    result = pass(result);
  return result;
}

}  // namespace motoric::graph
