#include "graph/gradient.h"

#include <algorithm>
#include <ranges>

#include "core/error.h"
#include "graph/ops.h"

namespace motoric::graph {

Values pull_back(const Values& results, const Values& cotangents, const Values& sources) {
  const Nodes nodes = sort_nodes(results);
  const Dependents active(nodes, sources);

  ValueMap<Value> totals;
  const auto add = [&](const Value& value, const Value& cotangent) {
    if (!cotangent || !active.contains(value)) return;
    if (cotangent.shape() != value.shape()) {
      fail("a value of shape {} got a cotangent of shape {}", format_dims(value.shape()),
           format_dims(cotangent.shape()));
    }
    Value& total = totals[value];
    total = total ? total + cotangent : cotangent;
  };
  for (std::size_t i = 0; i < results.size(); ++i) add(results[i], cotangents[i]);

  for (const auto& node : nodes | std::views::reverse) {
    Backward backward{node};
    for (std::size_t i = 0; i < node->shapes.size(); ++i)
      backward.cotangents.push_back(totals[{node, i}]);
    for (const Value& input : node->inputs) backward.wanted.push_back(active.contains(input));
    if (std::ranges::none_of(backward.cotangents, &Value::operator bool) ||
        std::ranges::none_of(backward.wanted, std::identity())) {
      continue;
    }
    const Values of_inputs = node->primitive->gradient(backward);
    for (std::size_t i = 0; i < of_inputs.size(); ++i) add(node->inputs[i], of_inputs[i]);
  }

  Values found;
  for (const Value& source : sources) found.push_back(totals[source]);
  return found;
}

Values gradients(const Value& loss, const Values& sources) {
  if (!loss.shape().empty())
    fail("a loss is one number, but this has shape {}", format_dims(loss.shape()));
  Values found = pull_back({loss}, {scalar(1)}, sources);
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (!found[i]) found[i] = zeros(sources[i].shape());
  }
  return found;
}

}  // namespace motoric::graph
