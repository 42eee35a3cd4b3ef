#include "sim/policy_agent.h"

#include <algorithm>

#include "core/error.h"
#include "core/text.h"

namespace motoric::sim {
namespace {

/// Of an output [batch, rows, action], and else 1.
std::size_t count_rows(const Port& output) {
  return output.name == "actions" && output.shape.size() == 3 && output.shape[1].name.empty()
             ? output.shape[1].size
             : 1;
}

std::string name_entry(const Policy& policy) {
  return fmt::format("the {} entry '{}'", policy.family(), policy.entry());
}

}  // namespace

PolicyAgent::PolicyAgent(const Policy& policy, const RunnerOptions& options, Task* task,
                         std::size_t execute)
    : policy_(policy),
      runner_(policy, options),
      feed_(name_entry(policy), policy.inputs(), runner_, task),
      task_(task),
      execute_(execute),
      next_row_(execute),
      action_size_(policy.action_size() / count_rows(policy.outputs().front())),
      actions_(runner_.output(policy.outputs().front().name)) {
  const Port& output = policy.outputs().front();
  if (execute == 0 || execute > count_rows(output)) {
    fail("setting execute: {} gives {} at a time, so {} cannot be executed", name_entry(policy),
         count_rows(output) == 1 ? "one action" : fmt::format("{} actions", count_rows(output)),
         execute);
  }
  if (task != nullptr && policy.family() == "world_model") check_order();
  if (!output.name.starts_with("action") && output.name != "mean") {
    print_note(fmt::format("the entry '{}' gives '{}', which is taken for the action",
                           policy.entry(), output.name));
  }
}

/// A world model cuts its observation into [proprioception, height map, command] by their sizes.
void PolicyAgent::check_order() const {
  using enum robot::ObservationPart::Kind;
  const auto history = std::ranges::find(policy_.inputs(), "proprio_history", &Port::name);
  if (history == policy_.inputs().end()) return;
  const std::size_t proprio = history->shape.back().size;
  if (proprio == feed_.policy_size() || feed_.policy_size() != task_->policy_size()) return;
  std::size_t offset = 0;
  bool follows_command = false;
  for (const robot::ObservationPart& part : task_->observation_parts()) {
    const std::size_t size = element_count(part.shape);
    const bool is_map = part.kind == height_map && size > 1;
    const bool is_command = part.kind == command;
    if (((is_map || is_command) && offset < proprio) || (is_map && follows_command)) {
      fail(
          "{} takes {} values of proprioception, then any height map, then the command, but the "
          "term '{}' begins at element {}; put the robot file's terms in that order, or leave out "
          "--task to use the model's own",
          name_entry(policy_), proprio, part.name, offset);
    }
    follows_command |= is_command;
    offset += size;
  }
}

void PolicyAgent::reset() {
  runner_.reset();
  next_row_ = execute_;
}

void PolicyAgent::perceive() {
  if (!has_action_ready()) feed_.look();
}

void PolicyAgent::act(std::span<const float> observation, std::span<float> action) {
  Status status = observation.size() == observation_size() && action.size() == action_size_
                      ? Status::ok
                      : Status::wrong_size;
  if (status == Status::ok && !has_action_ready()) {
    feed_.give(observation);
    status = runner_.step();
    if (status == Status::ok) next_row_ = 0;
  }
  if (status != Status::ok) {
    fail(
        "the policy's entry '{}' gave no action: {}; check the scales and units of the "
        "observation's terms",
        policy_.entry(), describe(status));
  }
  std::ranges::copy(actions_.subspan(next_row_++ * action_size_, action_size_), action.begin());
}

}  // namespace motoric::sim
