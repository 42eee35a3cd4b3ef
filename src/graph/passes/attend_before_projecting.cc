#include "graph/ops.h"
#include "graph/passes/passes.h"
#include "graph/primitives/attention.h"
#include "graph/primitives/matmul.h"
#include "graph/primitives/rearrange.h"
#include "graph/rewrite.h"
#include "kernels/split.h"

namespace motoric::graph {
namespace {

/// x·matrix + bias, where the bias may be absent.
struct Projection {
  Value x;
  Value matrix;
  Value bias;
};

/// What gave `heads` [groups, keys, heads, size], if it serves nothing else.
std::optional<Projection> find_projection(const Value& heads, const ValueMap<std::size_t>& uses) {
  const auto is_private = [&](const Value& value) {
    return !value.node->is_constant && uses.at(value) == 1;
  };
  const Dim width = heads.dim(2) * heads.dim(3);
  Value y = heads;
  while (is_private(y) && y.node->as<Reshape>() != nullptr) y = Value(y.node->inputs[0]);
  Value bias;
  if (const auto* sum = y.node->as<Elementwise>();
      sum != nullptr && sum->op == Op::add && is_private(y)) {
    bias = y.node->inputs[1];
    y = Value(y.node->inputs[0]);
    if (bias.shape() != Dims{width}) return std::nullopt;
  }
  if (!is_private(y) || y.node->primitive->name() != "matmul" || y.dim(-1) != width)
    return std::nullopt;
  return Projection{y.node->inputs[0], y.node->inputs[1], bias};
}

/// Each head of each query becomes a query of its own, which takes a lane of a vector.
bool has_few_queries(const Value& q, const Value& k, const Value& v) {
  constexpr std::size_t lanes = 16;
  if (!(q.dim(1) * q.dim(2) * q.dim(3) * k.dim(1) * v.dim(3)).is_fixed()) return false;
  const std::size_t heads = q.dim(2).fixed();
  const std::size_t queries = q.dim(1).fixed() * heads;
  const std::size_t width = heads * std::min(k.dim(3).fixed(), v.dim(3).fixed());
  return 4 * queries <= k.dim(1).fixed() && 2 * kernels::round_up(queries, lanes) <= width;
}

/// [heads, heads·size]: 1 in the columns that a head owns.
Value ownership(std::size_t heads, std::size_t size) {
  const std::size_t width = heads * size;
  const auto owns = [=](std::size_t i) { return i / width == i % width / size ? 1 : 0; };
  return reshape(tabulate(heads * width, owns), {heads, width});
}

// For a head with the matrices K and V:
//   softmax(q·(x·K + b)ᵀ)·(x·V + c) = softmax(q·Kᵀ·xᵀ)·x·V + c
// since b adds the same to all of a query's logits, and its weights add up to 1.
Value reorder(const Node& node, Values inputs, const Projection& keys, const Projection& values) {
  const Value q = inputs[0];
  const Dim& groups = q.dim(0);
  const std::size_t heads = q.dim(2).fixed();
  const auto as_one_head = [&](const Value& x, const Dim& tokens) {
    return reshape(x, {groups, tokens, 1, x.dim(-1)});
  };
  const Value apart = expand_dims(flatten(q, 2), 2) * ownership(heads, q.dim(3).fixed());
  inputs[0] = as_one_head(matmul(apart, swap_axes(keys.matrix, 0, 1)), q.dim(1) * heads);
  inputs[1] = as_one_head(keys.x, node.inputs[1].dim(1));
  inputs[2] = as_one_head(values.x, node.inputs[1].dim(1));
  const Value mixed =
      reshape(apply(node.primitive, inputs)[0], {groups, q.dim(1), heads, values.x.dim(-1)});
  const Value y =
      sum(matmul(mixed, values.matrix) * ownership(heads, node.shapes[0][3].fixed()), 2);
  return reshape(values.bias ? y + values.bias : y, node.shapes[0]);
}

}  // namespace

Function attend_before_projecting(const Function& function) {
  const Nodes nodes = runtime_nodes(function);
  const ValueMap<std::size_t> uses = count_uses(nodes, function.results);
  Rewriter rewriter;
  const auto rewritten = [&](const Projection& old) {
    return Projection{rewriter[old.x], rewriter[old.matrix], rewriter[old.bias]};
  };
  for (const auto& node : nodes) {
    const auto* attention = node->as<Attention>();
    if (attention != nullptr && !attention->causal_position && !attention->has_dropout &&
        has_few_queries(node->inputs[0], node->inputs[1], node->inputs[2])) {
      const std::optional<Projection> keys = find_projection(node->inputs[1], uses);
      const std::optional<Projection> values = find_projection(node->inputs[2], uses);
      if (keys && values) {
        rewriter.replace(
            {node}, reorder(*node, rewriter[node->inputs], rewritten(*keys), rewritten(*values)));
        continue;
      }
    }
    rewriter.carry_over(node);
  }
  return {function.parameters, rewriter[function.results]};
}

}  // namespace motoric::graph
