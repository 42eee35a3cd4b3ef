#include "graph/cpu/schedule.h"

#include <algorithm>
#include <limits>
#include <ranges>

namespace motoric::graph::cpu {

Nodes schedule(const Function& function) {
  const Nodes nodes = runtime_nodes(function);
  const Values& results = function.results;

  // The one result that each node serves, if there are no more.
  constexpr std::size_t several = std::numeric_limits<std::size_t>::max();
  std::unordered_map<const Node*, std::size_t> served;
  const auto serve = [&](const Value& value, std::size_t result) {
    std::size_t& known = served.try_emplace(value.node.get(), result).first->second;
    if (known != result) known = several;
  };
  for (std::size_t i = 0; i < results.size(); ++i) serve(results[i], i);
  for (const auto& node : nodes | std::views::reverse) {
    for (const Value& input : node->inputs) serve(input, served.at(node.get()));
  }

  // The place of the last shared node that each depends on.
  std::unordered_map<const Node*, std::size_t> ready;
  for (std::size_t place = 0; place < nodes.size(); ++place) {
    const Node* const node = nodes[place].get();
    std::size_t latest = served.at(node) == several ? place : 0;
    for (const Value& input : node->inputs) latest = std::max(latest, ready[input.node.get()]);
    ready[node] = latest;
  }

  std::vector<std::pair<std::size_t, std::size_t>> order(results.size());
  for (std::size_t i = 0; i < results.size(); ++i) order[i] = {ready[results[i].node.get()], i};
  std::ranges::sort(order);
  Function reordered{function.parameters};
  for (const auto& [place, i] : order) reordered.results.push_back(results[i]);
  return runtime_nodes(reordered);
}

}  // namespace motoric::graph::cpu
