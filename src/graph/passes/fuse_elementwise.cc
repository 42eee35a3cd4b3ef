#include <algorithm>
#include <ranges>

#include "graph/passes/passes.h"
#include "graph/primitives/elementwise.h"
#include "graph/rewrite.h"

namespace motoric::graph {
namespace {

using kernels::Formula;

/// Operations that become one formula, in reverse order: the first gives its result.
struct Group {
  Nodes members;
  std::size_t value_count = 1;  ///< an upper bound, as operands may repeat
};

/// By each group's first member. An operation joins a group of its own shape that has all its uses.
std::unordered_map<const Node*, Group> find_groups(const Nodes& nodes, const Values& results) {
  std::unordered_map<const Node*, Group> groups;
  ValueMap<Group*> consumer;  // null if that is not one single group
  for (const Value& result : results) consumer[result] = nullptr;

  for (const auto& node : nodes | std::views::reverse) {
    Group* group = nullptr;
    if (node->as<Elementwise>() != nullptr) {
      group = consumer.at({node});
      if (group == nullptr || group->members[0]->shapes != node->shapes ||
          group->value_count + node->inputs.size() > Formula::max_values) {
        group = &groups[node.get()];
      }
      group->members.push_back(node);
      group->value_count += node->inputs.size();
    }
    for (const Value& input : node->inputs) {
      Group*& known = consumer.try_emplace(input, group).first->second;
      if (known != group) known = nullptr;
    }
  }
  return groups;
}

Value fuse(const Group& group, const Rewriter& rewriter) {
  Values values;
  const auto number_of = [&](const Value& value) {
    return static_cast<std::size_t>(std::ranges::find(values, value) - values.begin());
  };
  for (const auto& member : group.members | std::views::reverse) {
    for (const Value& input : member->inputs) {
      const bool is_operand = std::ranges::find(group.members, input.node) == group.members.end();
      if (is_operand && number_of(input) == values.size()) values.push_back(input);
    }
  }
  const Values operands = rewriter[values];

  Formula formula{operands.size()};
  for (const auto& member : group.members | std::views::reverse) {
    Formula::Instruction instruction{member->as<Elementwise>()->op};
    std::ranges::transform(member->inputs, instruction.arguments.begin(), number_of);
    formula.instructions.push_back(instruction);
    values.push_back({member});
  }
  return apply(Fused(std::move(formula)), operands);
}

}  // namespace

Function fuse_elementwise(const Function& function) {
  const Nodes nodes = runtime_nodes(function);
  const std::unordered_map<const Node*, Group> groups = find_groups(nodes, function.results);
  Rewriter rewriter;
  for (const auto& node : nodes) {
    if (const auto group = groups.find(node.get()); group != groups.end()) {
      rewriter.replace({node}, fuse(group->second, rewriter));
    } else if (node->as<Elementwise>() == nullptr) {
      rewriter.carry_over(node);
    }
  }
  return {function.parameters, rewriter[function.results]};
}

}  // namespace motoric::graph
