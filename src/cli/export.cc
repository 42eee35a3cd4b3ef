#include "onnx/export.h"

#include <nlohmann/json.hpp>

#include "cli/command.h"
#include "control/call.h"
#include "control/compiled_policy.h"
#include "core/text.h"

namespace motoric::cli {
namespace {

struct ExportArguments : ModelArguments {
  std::string output;
  std::string entry;
  std::string input;
  bool is_external = false;
};

void run_export(const ExportArguments& arguments) {
  if (lower_case(std::filesystem::path(arguments.output).extension().native()) != ".onnx")
    fail("{}: does not end in .onnx; name the file to write, such as policy.onnx",
         arguments.output);
  const GivenInputs given = arguments.input.empty() ? GivenInputs() : open_inputs(arguments.input);
  const PolicyOptions options = arguments.policy_options(arguments.entry);
  const OpenModel opened(arguments.path, options, {arguments.entry, given.source, given.find});
  if (opened.model.precision != graph::Precision::float32)
    fail("an export is float32; leave out the setting precision, and narrow it in the runtime");
  const models::Entry& entry = opened.model.entry(arguments.entry);
  if (entry.check_proof) CompiledPolicy::compile(opened, options);

  onnx::ExportOptions how{given.names};
  if (arguments.is_external) how.most_bytes = 0;
  const auto [defaulted, data] = onnx::export_entry(entry, arguments.output, how);
  if (arguments.json) {
    return print_json({{"family", opened.model.family},
                       {"entry", entry.name},
                       {"defaulted", defaulted},
                       {"external_data", data.empty() ? Json() : Json(data.string())}});
  }
  fmt::print("{}: the entry {}{}\n", printable(arguments.output), entry.name,
             data.empty() ? "" : ", with its weights in " + printable(data.string()));
  for (const Port& port : entry.inputs) {
    fmt::print("  in   {} {}{}\n", printable(port.name), models::format_axes(port.shape),
               std::ranges::count(defaulted, port.name) > 0
                   ? fmt::format("  {} unless given", port.default_value)
                   : "");
  }
  for (const Port& port : entry.outputs)
    fmt::print("  out  {} {}\n", printable(port.name), models::format_axes(port.shape));
}

}  // namespace

Command export_command() {
  const auto arguments = std::make_shared<ExportArguments>();
  return {
      "export", "Write an entry as ONNX, with its normaliser and its state",
      "Example:\n"
      "  motoric export examples/cartpole/policy cartpole.onnx",
      arguments->options_with({
          {"OUT.onnx", "", "The file to write", &arguments->output, true},
          entry_option(arguments->entry),
          {"--input", "IN.npz", "Example inputs, which fix the sizes that the weights leave open",
           &arguments->input},
          {"--external-data", "", "Put the weights in OUT.onnx.data, as is always done above 2 GB",
           &arguments->is_external},
      }),
      [arguments] { run_export(*arguments); }};
}

}  // namespace motoric::cli
