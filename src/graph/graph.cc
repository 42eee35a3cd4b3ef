#include "graph/graph.h"

#include <algorithm>

#include "core/error.h"
#include "core/text.h"
#include "graph/primitives/source.h"

namespace motoric::graph {

const Dims& Value::shape() const { return node->shapes[index]; }

Node::~Node() {
  while (!inputs.empty()) {
    const Value last = std::move(inputs.back());
    inputs.pop_back();
    if (last.node.use_count() > 1) continue;
    Values& orphans = const_cast<Node&>(*last.node).inputs;
    std::ranges::move(orphans, std::back_inserter(inputs));
    orphans.clear();
  }
}

const Value& Backward::x(std::size_t i) const { return node->inputs[i]; }

Values Primitive::gradient(const Backward&) const {
  fail("{} has no gradient; gradients are taken once, and before the passes run", name());
}

void Primitive::require(bool obeyed, const Values& inputs, std::string_view rule) const {
  if (obeyed) return;
  std::vector<std::string> shapes;
  shapes.reserve(inputs.size());
  for (const Value& input : inputs) shapes.push_back(format_dims(input.shape()));
  fail("{} of {}: {}", name(), join(shapes, " and "), rule);
}

Values apply(std::shared_ptr<const Primitive> primitive, Values inputs) {
  auto node = std::make_shared<Node>();
  node->shapes = primitive->infer(inputs);
  node->primitive = std::move(primitive);
  node->inputs = std::move(inputs);
  node->is_constant =
      node->as<Parameter>() == nullptr &&
      std::ranges::all_of(node->inputs,
                          [](const Value& input) { return input.node->is_constant; }) &&
      std::ranges::all_of(node->shapes,
                          [](const Dims& shape) { return product(shape).is_fixed(); });

  Values outputs(node->shapes.size());
  for (std::size_t index = 0; index < outputs.size(); ++index) outputs[index] = {node, index};
  return outputs;
}

Nodes sort_nodes(const Values& results, const std::function<bool(const Node&)>& is_boundary) {
  struct Visit {
    std::shared_ptr<const Node> node;
    std::size_t next_input = 0;
  };
  Nodes order;
  std::vector<Visit> path;
  std::unordered_set<const Node*> seen;
  const auto enter = [&](const Value& value) {
    if (seen.insert(value.node.get()).second && !(is_boundary && is_boundary(*value.node))) {
      path.push_back({value.node});
    }
  };
  for (const Value& result : results) {
    enter(result);
    while (!path.empty()) {
      Visit& visit = path.back();
      if (visit.next_input < visit.node->inputs.size()) {
        enter(visit.node->inputs[visit.next_input++]);
      } else {
        order.push_back(std::move(visit.node));
        path.pop_back();
      }
    }
  }
  return order;
}

Nodes runtime_nodes(const Function& function) {
  return sort_nodes(function.results, [](const Node& node) {
    return node.is_constant || node.as<Parameter>() != nullptr;
  });
}

Dependents::Dependents(const Nodes& nodes, const Values& sources)
    : values_(sources.begin(), sources.end()) {
  for (const auto& node : nodes) {
    if (std::ranges::none_of(node->inputs, [&](const Value& input) { return contains(input); }))
      continue;
    for (std::size_t index = 0; index < node->shapes.size(); ++index) values_.insert({node, index});
  }
}

ValueMap<std::size_t> count_uses(const Nodes& nodes, const Values& results) {
  ValueMap<std::size_t> uses;
  for (const auto& node : nodes) {
    for (const Value& input : node->inputs) ++uses[input];
  }
  for (const Value& result : results) ++uses[result];
  return uses;
}

}  // namespace motoric::graph
