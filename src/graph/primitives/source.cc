#include "graph/primitives/source.h"

#include <numeric>

#include "core/error.h"
#include "graph/ops.h"
#include "graph/primitives/loop.h"
#include "graph/primitives/rearrange.h"

namespace motoric::graph {

void Parameter::reference(const Call&) const {
  fail("a result depends on a parameter {} that its function does not have", format_dims(shape));
}

void Iota::reference(const Call& call) const {
  std::iota(call.out().begin(), call.out().end(), 0.0F);
}

std::shared_ptr<const Primitive> Iota::resized(const Resizing& sizes) const {
  return std::make_shared<Iota>(count.resized(sizes));
}

void vouch_for(const Values& constants) {
  for (const auto& node : sort_nodes(constants)) {
    if (const auto* source = node->as<Constant>(); source != nullptr && source->vouch)
      source->vouch();
  }
}

bool stays_narrow(const Value& x) {
  constexpr std::size_t least =
      1 << 16;  // fewer stay in cache, where widening would only cost time
  const Node* node = x.node.get();
  while (node->as<View>() != nullptr) node = node->inputs[0].node.get();
  const auto* const source = node->as<Constant>();
  return x.node->is_constant && source != nullptr && source->is_narrow &&
         product(x.shape()).fixed() >= least;
}

Value parameter(Dims shape) { return apply(Parameter(std::move(shape)), {}); }

Value weight(std::string name, Shape shape, std::function<Array()> load) {
  return apply(Constant(std::move(name), std::move(shape), std::move(load)), {});
}

Value constant(Shape shape, std::vector<float> values) {
  if (element_count(shape) != values.size()) {
    fail("a constant of shape {} was given {} values", format_shape(shape), values.size());
  }
  auto load = [shape, values = std::move(values)] { return Array::from_floats(shape, values); };
  return weight("", std::move(shape), std::move(load));
}

Value scalar(double value) { return constant({}, {static_cast<float>(value)}); }

Value zeros(Dims shape) { return broadcast_to(scalar(0), std::move(shape)); }

Value tabulate(std::size_t count, const std::function<double(std::size_t)>& f) {
  std::vector<float> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = static_cast<float>(f(i));
  return constant({count}, std::move(values));
}

Value iota(const Dim& count) { return apply(Iota(count), {}); }

std::map<std::string, Value> find_weights(const Values& results) {
  std::map<std::string, Value> weights;
  for (const auto& node : sort_nodes(results)) {
    if (const auto* source = node->as<Constant>(); source != nullptr && !source->label.empty()) {
      weights.emplace(source->label, Value{node});
    } else if (const auto* loop = node->as<Loop>()) {
      weights.merge(find_weights(loop->body.results));
    }
  }
  return weights;
}

std::vector<std::string> weight_labels(const Function& function) {
  std::vector<std::string> labels;
  for (const auto& [label, value] : find_weights(function.results)) labels.push_back(label);
  return labels;
}

}  // namespace motoric::graph
