#include "graph/passes/passes.h"
#include "graph/primitives/matmul.h"
#include "graph/primitives/reduce.h"
#include "graph/rewrite.h"

namespace motoric::graph {
namespace {

/// op(x) as one node, if x is a P that has no activation yet.
template <class P>
Value absorb_activation(const Value& x, Op op) {
  const P* producer = x.node->as<P>();
  if (producer == nullptr || producer->activation.op) return {};
  P fused = *producer;
  fused.activation.op = op;
  return apply(fused, x.node->inputs);
}

/// x + term as one node, if x is a product with room for the term.
Value absorb_term(const Value& x, const Value& term) {
  const auto* producer = x.node->as<MatMul>();
  if (producer == nullptr || producer->has_addend || producer->activation.op) return {};
  MatMul fused = *producer;
  if (!fused.has_bias && term.shape() == Dims{x.dim(-1)}) {
    fused.has_bias = true;
  } else if (term.shape() == x.shape()) {
    fused.has_addend = true;
  } else {
    return {};
  }
  Values inputs = x.node->inputs;
  inputs.push_back(term);
  return apply(fused, inputs);
}

/// `operation` of `operands`, as a change to the node that made operand `host`.
Value absorb(const Elementwise& operation, const Values& operands, std::size_t host) {
  if (operation.op == Op::add) return absorb_term(operands[host], operands[1 - host]);
  if (operands.size() != 1) return {};
  const Value fused = absorb_activation<MatMul>(operands[0], operation.op);
  return fused ? fused : absorb_activation<LayerNorm>(operands[0], operation.op);
}

}  // namespace

Function fuse_epilogues(const Function& function) {
  const Nodes nodes = runtime_nodes(function);
  const ValueMap<std::size_t> uses = count_uses(nodes, function.results);
  Rewriter rewriter;
  for (const auto& node : nodes) {
    const auto* operation = node->as<Elementwise>();
    Value fused;
    for (std::size_t i = 0; operation != nullptr && !fused && i < node->inputs.size(); ++i) {
      const Value& operand = node->inputs[i];
      if (uses.at(operand) > 1 || operand.node->is_constant) continue;
      fused = absorb(*operation, rewriter[node->inputs], i);
    }
    if (fused) {
      rewriter.replace({node}, fused);
    } else {
      rewriter.carry_over(node);
    }
  }
  return {function.parameters, rewriter[function.results]};
}

}  // namespace motoric::graph
