#include "onnx/export.h"

#include <algorithm>

#include "core/error.h"
#include "graph/passes/passes.h"
#include "onnx/translator.h"

namespace motoric::onnx {
namespace {

/// A state has none: a runtime that took its default for a constant would never carry it.
bool has_default(const Port& port, const ExportOptions& options) {
  return (port.role == Port::Role::optional || port.role == Port::Role::noise) &&
         std::ranges::count(options.required, port.name) == 0;
}

void find_axes(const models::Entry& entry, const ExportOptions& options, Module& module) {
  for (const bool takes_defaulted : {false, true}) {
    for (std::size_t i = 0; i < entry.inputs.size(); ++i) {
      if (has_default(entry.inputs[i], options) != takes_defaulted) continue;
      const graph::Dims& shape = entry.function.parameters[i].shape();
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (const auto index = shape[axis].as_axis())
          module.find_axis(*index, entry.inputs[i].name, axis);
      }
    }
  }
}

}  // namespace

Exported export_entry(const models::Entry& entry, const std::filesystem::path& path,
                      const ExportOptions& options) {
  Exported exported;
  Module module(entry.name);
  Translator translate(module, module.main);
  find_axes(entry, options, module);
  for (std::size_t i = 0; i < entry.inputs.size(); ++i) {
    const Port& port = entry.inputs[i];
    const graph::Value& input = entry.function.parameters[i];
    const bool is_image = port.type == Port::Type::uint8;
    module.main.add_input(port.name, is_image ? uint8 : float32, input.shape());
    std::string name = is_image ? translate.cast(port.name, float32) : port.name;
    if (has_default(port, options)) {
      graph::Sizes ones;
      ones.fill(1);
      module.weights.push_back({name, broadcast_to(graph::scalar(port.default_value),
                                                   graph::to_dims(to_shape(input.shape(), ones)))});
      exported.defaulted.push_back(name);
      name = translate.add("Expand", {name, module.shape(input.shape())});
    }
    translate.bind(input, name);
  }

  const graph::Values results = graph::drop_unused_rows(entry.function).results;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const std::string& name = entry.outputs[i].name;
    if (std::ranges::count(entry.inputs, name, &Port::name) > 0)
      fail("'{}' is both an input and an output, and ONNX needs two names; rename the output",
           name);
    module.main.add_node("Identity", {translate(results[i])}, {name});
    module.main.add_output(name, results[i].shape());
  }
  exported.data = write_model(path, module.main, module.weights, options.most_bytes);
  return exported;
}

}  // namespace motoric::onnx
