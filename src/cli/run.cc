#include <nlohmann/json.hpp>

#include "checkpoint/npz.h"
#include "cli/command.h"
#include "control/call.h"
#include "core/text.h"

namespace motoric::cli {
namespace {

struct RunArguments : ModelArguments {
  std::string entry;
  std::string input;
  std::string output;
};

void run(const RunArguments& arguments) {
  std::error_code absent;
  if (std::filesystem::equivalent(arguments.input, arguments.output, absent)) {
    fail("{}: is the input too, and would be lost; name another output", arguments.output);
  }
  OutputFile file(arguments.output);
  const auto [policy, inputs] =
      prepare_call(arguments.path, arguments.policy_options(arguments.entry), arguments.input);
  const Arrays outputs = call(policy, inputs, arguments.threads);
  write_npz(file, outputs);

  nlohmann::ordered_json shapes;
  std::vector<std::string> written;
  for (const Port& port : policy.outputs()) {
    shapes[port.name] = outputs.at(port.name).shape();
    written.push_back(port.name + " " + format_shape(outputs.at(port.name).shape()));
  }
  if (arguments.json) {
    print_json({{"family", policy.family()}, {"entry", policy.entry()}, {"outputs", shapes}});
  } else {
    fmt::print("{}: {}\n", printable(arguments.output), join(written));
  }
}

}  // namespace

Command run_command() {
  const auto arguments = std::make_shared<RunArguments>();
  return {"run", "Call a policy once, from arrays in a file to arrays in a file",
          "Example:\n"
          "  python -c \"import numpy; numpy.savez('in.npz', obs=numpy.zeros((1, 5)))\"\n"
          "  motoric run examples/cartpole/policy --input in.npz --output out.npz",
          arguments->options_with({
              entry_option(arguments->entry),
              {"--input", "IN.npz", "The entry's inputs by name, batch axis first",
               &arguments->input, true},
              {"--output", "OUT.npz", "Where its outputs go", &arguments->output, true},
          }),
          [arguments] { run(*arguments); }};
}

}  // namespace motoric::cli
