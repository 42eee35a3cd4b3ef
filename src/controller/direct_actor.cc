#include "controller/direct_actor.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "core/text.h"

namespace motoric::controller {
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

bool has_input(const Policy& policy, Port::Role role) {
  return std::ranges::count(policy.inputs(), role, &Port::role) > 0;
}

}  // namespace

bool draws_noise(const Policy& policy, bool samples) {
  return has_input(policy, Port::Role::random) || (samples && has_input(policy, Port::Role::noise));
}

DirectActor::DirectActor(const Policy& policy, const RunnerOptions& options, Sight* sight,
                         std::size_t execute, const Notes& notes)
    : policy_(policy),
      runner_(policy, options),
      feed_(name_entry(policy), policy.inputs(), runner_, sight),
      execute_(execute),
      next_row_(execute),
      action_size_(policy.action_size() / count_rows(policy.outputs().front())),
      actions_(runner_.output(policy.outputs().front().name)),
      is_memoryless_(execute == 1 && !has_input(policy, Port::Role::state) &&
                     !draws_noise(policy, options.sample)) {
  const Port& output = policy.outputs().front();
  if (execute == 0 || execute > count_rows(output)) {
    fail("setting execute: {} gives {} at a time, so {} cannot be executed", name_entry(policy),
         count_rows(output) == 1 ? "one action" : fmt::format("{} actions", count_rows(output)),
         execute);
  }
  if (sight != nullptr && policy.family() == "world_model") check_order(*sight);
  if (!output.name.starts_with("action") && output.name != "mean") {
    (notes ? notes : print_note)(fmt::format(
        "the entry '{}' gives '{}', which is taken for the action", policy.entry(), output.name));
  }
}

/// A world model cuts its observation into [proprioception, height map, command] by their sizes.
void DirectActor::check_order(const Sight& sight) const {
  using enum robot::ObservationPart::Kind;
  const auto history = std::ranges::find(policy_.inputs(), "proprio_history", &Port::name);
  if (history == policy_.inputs().end()) return;
  const std::size_t proprio = history->shape.back().size;
  if (proprio == feed_.policy_size() || feed_.policy_size() != sight.policy_size()) return;
  std::size_t offset = 0;
  bool follows_command = false;
  for (const robot::ObservationPart& part : sight.observation_parts()) {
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

void DirectActor::reset() noexcept {
  runner_.reset();
  next_row_ = execute_;
  has_looked_ = false;
}

bool DirectActor::perceive() noexcept {
  if (has_row()) return false;
  if (!std::exchange(has_looked_, true)) feed_.look();
  return true;
}

Actor::Outcome DirectActor::act(std::span<const float> observation,
                                std::span<float> action) noexcept {
  if (observation.size() != observation_size() || action.size() != action_size_)
    return {Status::wrong_size};
  if (perceive()) {
    has_looked_ = false;
    feed_.give(observation);
    if (const Status status = runner_.step(); status != Status::ok) return {status};
    next_row_ = 0;
  }
  std::ranges::copy(actions_.subspan(next_row_++ * action_size_, action_size_), action.begin());
  return {};
}

void DirectActor::warm() noexcept {
  if (!has_row()) runner_.warm();
}

}  // namespace motoric::controller
