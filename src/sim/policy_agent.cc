#include "sim/policy_agent.h"

#include <algorithm>
#include <utility>

#include "core/error.h"

namespace motoric::sim {

void Failures::check(const controller::Actor& actor, const char* cause) {
  if (cause != nullptr) {
    fail("the policy{} gave no action: {}; check the scales and units of the observation's terms",
         actor.policy() != nullptr ? fmt::format("'s entry '{}'", actor.policy()->entry()) : "",
         cause);
  }
  const Scheduler* scheduler = actor.scheduler();
  if (scheduler == nullptr) return;
  // Only the wall clock has mishaps to ride out, and only once the policy is known to work.
  const Scheduler::Statistics now = scheduler->statistics();
  if (std::exchange(failed_requests_, now.failures) == now.failures) return;
  if (!on_wall_clock_ || now.chunks == 0)
    fail("the policy gave no chunk: {}", scheduler->last_error());
  if (now.failures == 1) print_note("the policy gave no chunk: " + scheduler->last_error());
}

void ActorAgent::reset() {
  actor_->reset();
  has_stopped_ = false;
}

void ActorAgent::act(std::span<const float> observation, std::span<float> action) {
  std::ranges::fill(action, 0.0F);
  const controller::Actor::Outcome outcome = actor_->act(observation, action);
  failures_.check(*actor_, outcome.status == Status::ok ? nullptr : describe(outcome.status));
  has_stopped_ = outcome.kind == Tick::Kind::stopped;
}

}  // namespace motoric::sim
