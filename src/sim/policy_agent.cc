#include "sim/policy_agent.h"

#include "core/error.h"
#include "core/text.h"

namespace motoric::sim {
namespace {

Policy require_one_input(const Policy& policy) {
  std::vector<std::string> needed{policy.inputs().front().name};
  for (const Port& input : std::span(policy.inputs()).subspan(1)) {
    if (input.role == Port::Role::data) needed.push_back(input.name);
  }
  if (needed.size() == 1) return policy;
  fail(
      "the {} entry '{}' needs {} inputs ({}), but a robot file so far makes only one, a flat "
      "observation, and no camera image; choose with --entry one that needs only an observation, "
      "or give this one its inputs with `motoric run` or the library's Runner::input",
      policy.family(), policy.entry(), needed.size(), join(needed));
}

}  // namespace

PolicyAgent::PolicyAgent(const Policy& policy, const RunnerOptions& options)
    : policy_(require_one_input(policy)), runner_(policy, options) {
  if (const std::string& output = policy.outputs().front().name; !output.starts_with("action")) {
    print_note(fmt::format("the entry '{}' gives '{}', which is taken for the action",
                           policy.entry(), output));
  }
}

void PolicyAgent::act(std::span<const float> observation, std::span<float> action) {
  const Status status = runner_.step(observation, action);
  if (status == Status::ok) return;
  fail(
      "the policy's entry '{}' gave no action: {}; check the scales and units of the observation's "
      "terms",
      policy_.entry(), describe(status));
}

}  // namespace motoric::sim
