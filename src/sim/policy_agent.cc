#include "sim/policy_agent.h"

#include "core/error.h"

namespace motoric::sim {

PolicyAgent::PolicyAgent(const Policy& policy, const RunnerOptions& options)
    : policy_(policy), runner_(policy, options) {
  if (const std::string& output = policy.outputs().front().name; !output.starts_with("action")) {
    print_note(fmt::format("the entry '{}' gives '{}', which is taken for the action",
                           policy.entry(), output));
  }
}

void PolicyAgent::act(std::span<const float> observation, std::span<float> action) {
  const Status status = runner_.step(observation, action);
  if (status == Status::ok) return;
  fail("the policy's entry '{}' gave no action: {}; {}", policy_.entry(), describe(status),
       status == Status::missing_input ? "choose with --entry one that needs only the observation"
                                       : "check the scales and units of the observation's terms");
}

}  // namespace motoric::sim
