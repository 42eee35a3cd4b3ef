#include "models/traced/entry_reader.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/text.h"
#include "graph/cost.h"
#include "graph/primitives/source.h"
#include "models/traced/proof.h"

namespace motoric::models::traced {
namespace {

constexpr std::size_t graph_version = 1;
constexpr std::size_t max_ports = 1024;
constexpr std::size_t max_weights = 100'000;
constexpr std::size_t max_path_length = 256;
constexpr double max_operations = 2e12;  // π0.5 takes 1.5·10¹²

bool are_whole(std::span<const float> row) {
  return std::ranges::all_of(row,
                             [](float x) { return x == std::floor(x) && std::abs(x) < 0x1p24F; });
}

void read_input(const Item& input, Entry& entry, Surroundings& surroundings) {
  constexpr std::array roles{Role::data, Role::noise, Role::state};
  const std::string& name = input["name"].text();
  const Role role = roles.at(input["role"].word({"data", "noise", "state"}));
  input["type"].word({"float32", "uint8", "int", "bool"});
  const std::string& type = input["type"].text();
  if (type != "float32" && (role == Role::noise || (role == Role::state && type == "uint8")))
    input["type"].refuse("does not go with the role");

  const std::vector<Item> sizes = input["shape"].items(max_axes);
  if (!sizes.empty() && sizes[0].is_text()) surroundings.batch = entry.axis("batch");
  const graph::Dims shape = read_dims(input["shape"], surroundings.batch);
  double elements = 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (!shape[axis].is_fixed() && (axis > 0 || !shape[axis].as_axis()))
      sizes[axis].refuse("is not fixed, and only the first axis may be the batch");
    elements *= shape[axis].is_fixed() ? static_cast<double>(shape[axis].fixed()) : 1;
  }
  if (elements > static_cast<double>(surroundings.most_elements)) input.refuse("is too large");
  if (name.empty() || surroundings.inputs.contains(name)) input.refuse("needs a name of its own");

  surroundings.inputs[name] =
      type == "uint8" ? entry.image_input(name, shape) : entry.input(name, shape, role);
  if (type == "bool") entry.rules.push_back({name, is_mask, "only 0 and 1"});
  if (type == "int")
    entry.rules.push_back({name, are_whole, "whole numbers below 2²⁴", Status::invalid_token});
}

void read_output(const Item& output, const graph::Values& values, Entry& entry) {
  const std::string& name = output["name"].text();
  const graph::Value& value = values[output["node"].index(values.size())];
  const auto is_plain = [](const graph::Dim& dim) { return dim.is_fixed() || dim.as_axis(); };
  if (!value || !std::ranges::all_of(value.shape(), is_plain))
    output["node"].refuse("is a scan, or joins the batch with another axis");
  if (name.empty() || std::ranges::count(entry.outputs, name, &Port::name) > 0)
    output.refuse("needs a name of its own");
  const bool is_state = std::ranges::any_of(entry.inputs, [&](const Port& input) {
    return input.role == Role::state && name == "next_" + input.name;
  });
  entry.output(name, value, is_state ? Role::state : Role::data);
}

void check_states(const Item& inputs, const Entry& entry) {
  for (std::size_t i = 0; i < entry.inputs.size(); ++i) {
    if (entry.inputs[i].role != Role::state) continue;
    const std::string& name = entry.inputs[i].name;
    const graph::Dims& shape = entry.function.parameters[i].shape();
    const auto next = std::ranges::find(entry.outputs, "next_" + name, &Port::name);
    if (next == entry.outputs.end() ||
        entry.function.results[next - entry.outputs.begin()].shape() != shape)
      inputs.refuse(
          fmt::format("have the state '{0}', but no output 'next_{0}' has its shape", name));
    if (product(shape).is_fixed() != entry.axes.empty())
      inputs.refuse(fmt::format("have the state '{}', which lacks the batch", name));
  }
}

void check_function(const Item& nodes, const graph::Function& function) {
  std::unordered_set<const graph::Node*> inputs;
  for (const graph::Value& input : function.parameters) inputs.insert(input.node.get());
  for (const auto& node : graph::sort_nodes(function.results)) {
    if (node->as<graph::Parameter>() != nullptr && !inputs.contains(node.get()))
      nodes.refuse("use a parameter outside its loop");
  }
  if (graph::count_operations(graph::sort_nodes(function.results)) > max_operations)
    nodes.refuse("take more than 2·10¹² operations for a row");
}

}  // namespace

std::vector<ListedWeight> list_weights(const Json& document, const std::string& file) {
  const Item root(document, file + ":");
  root["format"].word({"motoric graph"});
  if (const std::size_t version = root["version"].count(1, 1'000'000); version > graph_version) {
    refuse_version(file, std::to_string(version), graph_version);
  }
  std::vector<ListedWeight> weights;
  for (const Item& weight : root["weights"].items(max_weights)) {
    std::vector<std::string> keys;
    for (const Item& key : weight["path"].items(max_path_length)) keys.push_back(key.text());
    weights.push_back({join(keys, "/"), weight["shape"].shape(), weight["whole"].flag()});
  }
  return weights;
}

Entry read_entry(const Json& document, const std::string& file, Surroundings surroundings) {
  const Item root(document, file + ":");
  Entry entry{"act", "the traced function"};
  for (const Item& input : root["inputs"].items(max_ports)) read_input(input, entry, surroundings);
  const graph::Values values = read_nodes(root["nodes"], surroundings);
  for (const Item& output : root["outputs"].items(max_ports)) read_output(output, values, entry);
  if (entry.inputs.empty() || entry.outputs.empty()) root.refuse("has no inputs, or no outputs");
  check_states(root["inputs"], entry);
  check_function(root["nodes"], entry.function);
  entry.check_proof = read_proof(root["proof"], file, entry, surroundings.weights);
  return entry;
}

}  // namespace motoric::models::traced
