#include "models/entry.h"

#include <algorithm>

#include "core/error.h"
#include "core/text.h"
#include "graph/ops.h"
#include "graph/substitute.h"

namespace motoric::models {
namespace {

void add_port(std::vector<Port>& ports, std::string name, const graph::Dims& shape, Role role) {
  if (std::ranges::find(ports, name, &Port::name) != ports.end()) {
    fail("two inputs or outputs are called '{}'; rename the observation and save it again", name);
  }
  std::vector<Axis> axes(shape.size());
  std::ranges::transform(shape, axes.begin(), [](const graph::Dim& dim) {
    return dim.is_fixed() ? Axis{dim.fixed()} : Axis{0, dim.text()};
  });
  ports.push_back({std::move(name), std::move(axes), role});
}

}  // namespace

bool Rule::holds_for(std::span<const float> values, std::size_t row_size) const noexcept {
  for (std::size_t first = 0; first < values.size(); first += row_size) {
    if (!holds(values.subspan(first, row_size))) return false;
  }
  return true;
}

bool is_mask(std::span<const float> row) {
  return std::ranges::all_of(row, [](float value) { return value == 0 || value == 1; });
}

graph::Dim Entry::axis(const std::string& axis_name) {
  const auto index = static_cast<std::size_t>(std::ranges::find(axes, axis_name) - axes.begin());
  if (index == graph::tile_axis) fail("entry {} has more than {} named axes", name, index);
  if (index == axes.size()) axes.push_back(axis_name);
  return graph::Dim::named(index, axis_name);
}

graph::Value Entry::input(std::string input_name, graph::Dims shape, Role role) {
  add_port(inputs, std::move(input_name), shape, role);
  return function.parameters.emplace_back(graph::parameter(std::move(shape)));
}

graph::Value Entry::image_input(std::string input_name, graph::Dims shape) {
  graph::Value value = input(std::move(input_name), std::move(shape));
  inputs.back().type = Port::Type::uint8;
  return value;
}

graph::Value Entry::optional_input(std::string input_name, graph::Dims shape, float default_value) {
  graph::Value value = input(std::move(input_name), std::move(shape), Role::optional);
  inputs.back().default_value = default_value;
  return value;
}

void Entry::output(std::string output_name, const graph::Value& value, Role role) {
  add_port(outputs, std::move(output_name), value.shape(), role);
  function.results.push_back(value);
}

graph::Values Entry::call(const std::vector<std::string>& names,
                          const std::map<std::string, graph::Value>& arguments) const {
  graph::Function part{function.parameters};
  for (const std::string& wanted : names) {
    const auto port = std::ranges::find(outputs, wanted, &Port::name);
    part.results.push_back(port != outputs.end() ? function.results[port - outputs.begin()]
                                                 : inner.at(wanted));
  }
  graph::Values given;
  for (const Port& port : inputs)
    given.push_back(arguments.contains(port.name) ? arguments.at(port.name) : graph::Value());
  return graph::call(part, given);
}

}  // namespace motoric::models
