#include "graph/evaluate.h"

namespace motoric::graph {

std::vector<Tensor> evaluate(const Function& function, std::span<const Tensor> arguments,
                             const Sizes& sizes) {
  ValueMap<Tensor> known;
  for (std::size_t i = 0; i < arguments.size(); ++i) known[function.parameters[i]] = arguments[i];

  const Nodes nodes = sort_nodes(function.results);
  ValueMap<std::size_t> uses_left = count_uses(nodes, function.results);
  const auto take = [&](const Values& values) {
    std::vector<Tensor> tensors;
    for (const Value& value : values) {
      tensors.push_back(known.at(value));
      if (--uses_left[value] == 0) known.erase(value);
    }
    return tensors;
  };

  for (const auto& node : nodes) {
    if (known.contains({node})) continue;
    const std::vector<Tensor> inputs = take(node->inputs);
    std::vector<Array> outputs;
    for (const Dims& shape : node->shapes)
      outputs.emplace_back(DType::float32, to_shape(shape, sizes));
    node->primitive->reference({*node, inputs, outputs, sizes});
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      known[{node, index}] = std::make_shared<Array>(std::move(outputs[index]));
    }
  }
  return take(function.results);
}

Tensor evaluate_constant(const Value& value) { return evaluate({{}, {value}}, {}, {})[0]; }

}  // namespace motoric::graph
