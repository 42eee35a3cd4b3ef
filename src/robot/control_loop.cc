#include "robot/control_loop.h"

#include <cmath>

namespace motoric::robot {
namespace {

/// Adds `value` to its trail, writes the history as it stood `lag` steps ago, and returns the end
/// of what it wrote. Until `lag` steps have passed, the first value stands in for older ones.
template <class T>
T* stack(Trail& trail, std::span<const double> value, std::size_t lag, const History& history,
         bool is_first_step, T* out) {
  if (is_first_step) {
    trail.clear();
    trail.push(value, lag + (history.starts_with_zeros ? 0 : history.length - 1));
  }
  trail.push(value);
  for (std::size_t i = 0; i < history.length; ++i) {
    const std::size_t age = history.newest_first ? i : history.length - 1 - i;
    for (const double element : trail.ago(lag + age)) *out++ = static_cast<T>(element);
  }
  return out;
}

}  // namespace

ControlLoop::ControlLoop(Robot robot)
    : robot_(std::move(robot)),
      memory_{.command = robot_.command,
              .action = Values(robot_.action.size()),
              .previous_action = Values(robot_.action.size()),
              .target = robot_.resting_targets(),
              .gait_phase = robot_.gait.phases},
      frame_(robot_.frame_size()),
      frame_trail_(frame_.size(), robot_.observation_history.length),
      observation_(robot_.width()) {
  for (const auto* terms : {&robot_.observation, &robot_.critic_observation}) {
    for (const ObservationTerm& term : *terms) {
      term_trails_.emplace_back(term.signal.size(), term.lag + term.history.length);
    }
  }
  reset();
}

void ControlLoop::reset() noexcept {
  std::ranges::fill(memory_.action, 0.0);
  std::ranges::fill(memory_.previous_action, 0.0);
  std::ranges::copy(robot_.gait.phases, memory_.gait_phase.begin());
  for (std::size_t i = 0; i < robot_.action.size(); ++i) {
    memory_.target[robot_.action.joints[i]] = robot_.action.initial[i];
  }
  is_first_step_ = true;
}

std::span<const float> ControlLoop::observe(const Readings& readings, Random* noise) noexcept {
  if (is_first_step_ && robot_.action.starts_where_measured) {
    for (const std::size_t joint : robot_.action.joints)
      memory_.target[joint] = readings.joint_position[joint];
  }
  Trail* trail = term_trails_.data();
  const auto lay_out = [&](std::vector<ObservationTerm>& terms, auto* out) {
    for (ObservationTerm& term : terms) {
      out = stack(*trail++, term.signal.read(readings, memory_, noise), term.lag, term.history,
                  is_first_step_, out);
    }
  };
  lay_out(robot_.observation, frame_.data());
  float* const end = stack(frame_trail_, frame_, 0, robot_.observation_history, is_first_step_,
                           observation_.data());
  lay_out(robot_.critic_observation, end);
  is_first_step_ = false;
  return {observation_.data(), end};
}

std::span<const double> ControlLoop::act(std::span<const float> action) noexcept {
  const Action& rule = robot_.action;
  for (std::size_t i = 0; i < rule.size(); ++i) {
    memory_.previous_action[i] = memory_.action[i];
    memory_.action[i] = action[i];
    double& target = memory_.target[rule.joints[i]];
    const double origin = rule.type == Action::Type::increment ? target : rule.offset[i];
    target = rule.limits.clamp(i, origin + rule.scale[i] * rule.clip.clamp(i, action[i]));
  }
  advance_gait();
  return memory_.target;
}

void ControlLoop::advise(const Readings& readings, std::span<float> action) noexcept {
  std::ranges::fill(action, 0.0F);
  for (Signal& term : robot_.expert) {
    const std::span<const double> values = term.read(readings, memory_);
    for (std::size_t i = 0; i < action.size(); ++i) action[i] += static_cast<float>(values[i]);
  }
  for (std::size_t i = 0; i < action.size(); ++i)
    action[i] = static_cast<float>(robot_.action.clip.clamp(i, action[i]));
}

void ControlLoop::exchange_state(StateExchange& state) noexcept {
  state(memory_.command, memory_.action, memory_.previous_action, memory_.target,
        memory_.gait_phase, is_first_step_);
  if (robot_.prompts.size() > 1) state(memory_.prompt);
  // A trail of one value is written before it is read.
  for (Trail& trail : term_trails_) {
    if (trail.length() > 1) state(trail);
  }
  if (frame_trail_.length() > 1) state(frame_trail_);
}

void ControlLoop::advance_gait() noexcept {
  const Gait& gait = robot_.gait;
  const bool stands = gait.standing && is_standing(memory_.command, gait.standing->below);
  for (double& phase : memory_.gait_phase) {
    phase = stands ? gait.standing->phase
                   : std::fmod(phase + gait.frequency * robot_.control_period, 1.0);
  }
}

}  // namespace motoric::robot
