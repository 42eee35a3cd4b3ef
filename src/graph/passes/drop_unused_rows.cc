#include <ranges>

#include "graph/ops.h"
#include "graph/passes/passes.h"
#include "graph/primitives/attention.h"
#include "graph/primitives/matmul.h"
#include "graph/primitives/rearrange.h"
#include "graph/primitives/reduce.h"
#include "graph/rewrite.h"

namespace motoric::graph {
namespace {

/// Some consecutive positions along one axis.
struct Part {
  std::size_t axis;
  std::size_t begin;
  std::size_t end;

  bool operator==(const Part&) const = default;
};

/// A part of a value, or else all of it.
using Need = std::optional<Part>;

/// How to compute only a part of a node's output.
struct Narrowing {
  std::shared_ptr<const Primitive> primitive;
  std::vector<Need> needs;  ///< of its inputs
};

/// The axis of `from` that a reshape to `to` leaves whole, as axis `axis`.
std::optional<std::size_t> axis_before_reshape(const Dims& from, const Dims& to, std::size_t axis) {
  const Dim outer = product({to.begin(), to.begin() + axis});
  for (std::size_t i = 0; i < from.size(); ++i) {
    if (from[i] == to[axis] && product({from.begin(), from.begin() + i}) == outer) return i;
  }
  return std::nullopt;
}

std::optional<Narrowing> narrow(const Node& node, const Part& part) {
  const Dims& shape = node.shapes[0];
  Narrowing result{node.primitive, std::vector<Need>(node.inputs.size())};
  result.needs.at(0) = part;

  if (node.as<Elementwise>() != nullptr) {
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const Dims& operand = node.inputs[i].shape();
      const std::size_t added = shape.size() - operand.size();
      const bool is_spread = part.axis < added || operand[part.axis - added] == 1;
      result.needs[i] = is_spread ? Need() : Part{part.axis - added, part.begin, part.end};
    }
    return result;
  }
  if (const auto* attention = node.as<Attention>(); attention != nullptr && part.axis == 1) {
    Attention later = *attention;
    if (later.causal_position) *later.causal_position += part.begin;
    if (later.has_dropout) result.needs[later.dropout_input()] = part;
    result.primitive = std::make_shared<Attention>(later);
    return result;
  }
  if (node.as<Reshape>() != nullptr) {
    const auto axis = axis_before_reshape(node.inputs[0].shape(), shape, part.axis);
    if (!axis) return std::nullopt;
    result.needs[0]->axis = *axis;
    result.primitive = std::make_shared<Reshape>(
        with_axis(shape, static_cast<int>(part.axis), part.end - part.begin));
    return result;
  }
  const auto* product = node.as<MatMul>();
  const bool is_row_wise = node.as<LayerNorm>() != nullptr ||
                           (product != nullptr && product->slides.empty() && !product->has_addend);
  return is_row_wise && part.axis + 1 < shape.size() ? std::optional(result) : std::nullopt;
}

/// From the results back: a node is narrowed if all its uses need the same part of it.
std::unordered_map<const Node*, Narrowing> find_narrowings(const Nodes& nodes,
                                                           const Values& results) {
  std::unordered_map<const Node*, Narrowing> narrowings;
  ValueMap<Need> needed;
  for (const Value& result : results) needed[result] = std::nullopt;

  for (const auto& node : nodes | std::views::reverse) {
    std::vector<Need> needs(node->inputs.size());
    if (const auto* cut = node->as<Slice>()) {
      needs[0] = Part{cut->axis, cut->begin, cut->end};
    } else if (const Need own = needed[{node}]; own && !needs.empty()) {
      if (const std::optional<Narrowing> narrowing = narrow(*node, *own)) {
        needs = narrowing->needs;
        narrowings.emplace(node.get(), *narrowing);
      }
    }
    for (std::size_t i = 0; i < needs.size(); ++i) {
      Need& known = needed.try_emplace(node->inputs[i], needs[i]).first->second;
      if (known != needs[i]) known = std::nullopt;
    }
  }
  return narrowings;
}

}  // namespace

Function drop_unused_rows(const Function& function) {
  const Nodes nodes = runtime_nodes(function);
  const auto narrowings = find_narrowings(nodes, function.results);
  Rewriter rewriter;
  const auto part_of = [&](const Value& x, const Need& need) {
    if (!need || narrowings.contains(x.node.get())) return rewriter[x];
    return slice(rewriter[x], static_cast<int>(need->axis), need->begin, need->end);
  };

  for (const auto& node : nodes) {
    if (const auto* cut = node->as<Slice>()) {
      rewriter.replace({node}, part_of(node->inputs[0], Part{cut->axis, cut->begin, cut->end}));
    } else if (const auto found = narrowings.find(node.get()); found != narrowings.end()) {
      const auto& [primitive, needs] = found->second;
      Values inputs;
      for (std::size_t i = 0; i < needs.size(); ++i)
        inputs.push_back(part_of(node->inputs[i], needs[i]));
      rewriter.replace(node, apply(primitive, inputs));
    } else {
      rewriter.carry_over(node);
    }
  }
  return {function.parameters, rewriter[function.results]};
}

}  // namespace motoric::graph
