#include "control/accuracy.h"

#include <nlohmann/json.hpp>

#include "cli/command.h"
#include "core/text.h"

namespace motoric::cli {
namespace {

struct AccuracyArguments : ModelArguments {
  std::string entry;
  std::string input;
  std::string against;
};

void report_accuracy(const AccuracyArguments& arguments) {
  if (!arguments.settings.contains("precision") &&
      !arguments.settings.contains("instruction_set") && arguments.against.empty())
    fail(
        "there is nothing to compare; give --set precision=int8, or an original with --against "
        "PATH");
  const Contender tried{arguments.path, arguments.policy_options(arguments.entry)};
  Contender reference{arguments.against.empty() ? arguments.path : arguments.against,
                      {arguments.entry, arguments.settings}};
  reference.options.settings.erase("precision");
  reference.options.settings.erase("instruction_set");
  if (arguments.against.empty()) reference.options.on_note = [](std::string_view) {};
  if (arguments.input.empty())
    print_note("the inputs are random; --input with real ones gives a figure to trust");

  const Accuracy accuracy = measure_accuracy(tried, reference, arguments.input, arguments.threads);
  if (arguments.json) {
    nlohmann::ordered_json report{{"calls", accuracy.calls}};
    for (const auto& [name, largest, typical, size] : accuracy.outputs)
      report["outputs"][name] = {{"max_error", largest}, {"rms_error", typical}, {"rms", size}};
    return print_json(report);
  }
  fmt::print("Beside float32, over {} call{}, in each output's own units:\n",
             format_count(accuracy.calls), accuracy.calls == 1 ? "" : "s");
  for (const auto& [name, largest, typical, size] : accuracy.outputs) {
    fmt::print("  {}: off by {:.2g} at most, and {:.2g} in the root mean square, of {:.2g}\n",
               printable(name), largest, typical, size);
  }
}

}  // namespace

Command accuracy_command() {
  const auto arguments = std::make_shared<AccuracyArguments>();
  return {
      "accuracy", "Measure how far a narrow precision moves a policy's outputs",
      "Example:\n"
      "  motoric sim examples/quadruped/policy --record walk.npz\n"
      "  motoric accuracy examples/quadruped/policy --set precision=int8 --input walk.npz",
      arguments->options_with({
          entry_option(arguments->entry),
          {"--input", "IN.npz", "Inputs as for `run`, or a record of `sim`; otherwise random ones",
           &arguments->input},
          {"--against", "PATH", "The original, if PATH is a copy with narrow weights",
           &arguments->against},
      }),
      [arguments] { report_accuracy(*arguments); }};
}

}  // namespace motoric::cli
