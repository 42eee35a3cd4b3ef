#include "graph/ops.h"
#include "graph/passes/passes.h"
#include "graph/primitives/matmul.h"
#include "graph/primitives/reduce.h"
#include "graph/primitives/source.h"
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

/// The product that made x, unless an addend or an activation has closed it.
const MatMul* open_product(const Value& x) {
  const auto* producer = x.node->as<MatMul>();
  return producer == nullptr || producer->has_addend || producer->activation.op ? nullptr
                                                                                : producer;
}

/// Whether `term` has one number for all of x's columns, or one for each.
bool is_row(const Value& term, const Value& x) {
  return term.shape().empty() || term.shape() == Dims{1} || term.shape() == Dims{x.dim(-1)};
}

/// x + term as one node, if x is a product with room for the term.
Value absorb_term(const Value& x, const Value& term) {
  const auto* const producer = x.node->as<MatMul>();
  if (producer == nullptr || producer->activation.op) return {};
  MatMul fused = *producer;
  Values inputs = x.node->inputs;
  constexpr std::size_t bias = 2;
  if (is_row(term, x) &&
      (!fused.has_bias || (term.node->is_constant && inputs[bias].node->is_constant))) {
    if (!fused.has_bias) inputs.insert(inputs.begin() + bias, broadcast_to(term, {x.dim(-1)}));
    if (fused.has_bias) inputs[bias] = inputs[bias] + term;
    fused.has_bias = true;
  } else if (term.shape() == x.shape() && !fused.has_addend) {
    inputs.push_back(term);
    fused.has_addend = true;
  } else {
    return {};
  }
  return apply(fused, inputs);
}

/// (x·W + b) ⊙ s = x·(W ⊙ s) + b ⊙ s, and likewise for a norm's scale and bias.
Value absorb_scale(const Value& x, const Value& scale) {
  const auto* const norm = x.node->as<LayerNorm>();
  const bool is_open = norm != nullptr ? !norm->activation.op : open_product(x) != nullptr;
  if (!is_open || !scale.node->is_constant || !is_row(scale, x)) return {};
  Values inputs = x.node->inputs;
  if (stays_narrow(inputs[1])) return {};  // scaled, it would take twice the memory
  for (std::size_t i = 1; i < inputs.size(); ++i) {
    if (!inputs[i].node->is_constant) return {};
    inputs[i] = inputs[i] * scale;
  }
  return apply(x.node->primitive, inputs)[0];
}

/// `operation` of `operands`, as a change to the node that made operand `host`.
Value absorb(const Elementwise& operation, const Values& operands, std::size_t host) {
  const Value& x = operands[host];
  if (operands.size() == 1) {
    const Value fused = absorb_activation<MatMul>(x, operation.op);
    return fused ? fused : absorb_activation<LayerNorm>(x, operation.op);
  }
  if (operation.op == Op::add) return absorb_term(x, operands[1 - host]);
  if (operation.op == Op::multiply) return absorb_scale(x, operands[1 - host]);
  if (operation.op == Op::divide && operands[1].node->is_constant)
    return absorb_scale(x, 1 / operands[1]);
  if (operation.op == Op::subtract && operands[1].node->is_constant)
    return absorb_term(x, 0 - operands[1]);
  return {};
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
