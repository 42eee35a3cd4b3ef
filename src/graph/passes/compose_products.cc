#include "graph/ops.h"
#include "graph/passes/passes.h"
#include "graph/primitives/matmul.h"
#include "graph/primitives/source.h"
#include "graph/rewrite.h"

namespace motoric::graph {
namespace {

/// The node's product, if it is a dense one whose matrix and bias may be folded into others.
const MatMul* constant_product(const Node& node) {
  const auto* const product = node.as<MatMul>();
  if (product == nullptr || node.is_constant || !product->slides.empty()) return nullptr;
  const Value& matrix = node.inputs[1];
  const bool is_constant =
      matrix.node->is_constant && (!product->has_bias || node.inputs[2].node->is_constant);
  return is_constant && !stays_narrow(matrix) ? product : nullptr;
}

/// x·matrix + offset, where only x varies.
struct Affine {
  Value x;
  Value matrix;
  Value offset;
};

std::optional<Affine> find_affine(const Value& y) {
  if (const auto* sum = y.node->as<Elementwise>(); sum != nullptr && sum->op == Op::add) {
    const Values& terms = y.node->inputs;
    if (!terms[1].node->is_constant || terms[0].shape() != y.shape()) return std::nullopt;
    std::optional<Affine> inner = find_affine(terms[0]);
    if (inner) inner->offset = inner->offset + terms[1];
    return inner;
  }
  const MatMul* const product = constant_product(*y.node);
  if (product == nullptr || product->has_addend || product->activation.op) return std::nullopt;
  const Values& inputs = y.node->inputs;
  return Affine{inputs[0], inputs[1], product->has_bias ? inputs[2] : zeros({y.dim(-1)})};
}

/// (x·A + a)·B + b = x·(A·B) + (a·B + b), if that takes at most half of the arithmetic. Unless the
/// inner product `is_private`, it is computed in any case.
Value compose(const MatMul& outer, Values inputs, bool is_private) {
  const std::optional<Affine> inner = find_affine(inputs[0]);
  if (!inner) return {};
  const std::size_t depth = inner->matrix.dim(0).fixed();
  const std::size_t middle = inputs[1].dim(0).fixed();
  const std::size_t columns = inputs[1].dim(1).fixed();
  constexpr std::size_t most_folded = std::size_t{1} << 30U;  // a third of a second, when it loads
  if (2 * depth * columns > middle * (columns + (is_private ? depth : 0)) ||
      depth * middle * columns > most_folded)
    return {};

  const Value matrix = matmul(inner->matrix, inputs[1]);
  Value offset = matmul(inner->offset, inputs[1]);
  if (outer.has_bias) offset = offset + inputs[2];
  if (offset.shape().size() > 1)
    return outer.has_addend || outer.activation.op ? Value() : matmul(inner->x, matrix) + offset;
  MatMul composed = outer;
  composed.has_bias = true;
  Values operands{inner->x, matrix, offset};
  if (outer.has_addend) operands.push_back(inputs.back());
  return apply(composed, operands);
}

}  // namespace

Function compose_products(const Function& function) {
  const Nodes nodes = runtime_nodes(function);
  const ValueMap<std::size_t> uses = count_uses(nodes, function.results);
  Rewriter rewriter;
  for (const auto& node : nodes) {
    Value composed;
    if (const MatMul* const outer = constant_product(*node)) {
      const Value& y = node->inputs[0];
      const bool is_private = y.node->as<MatMul>() != nullptr && uses.at(y) == 1;
      composed = compose(*outer, rewriter[node->inputs], is_private);
    }
    if (composed) {
      rewriter.replace({node}, composed);
    } else {
      rewriter.carry_over(node);
    }
  }
  return {function.parameters, rewriter[function.results]};
}

}  // namespace motoric::graph
