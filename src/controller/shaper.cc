#include "controller/shaper.h"

#include <cmath>

namespace motoric::controller {

Shaper::Shaper(const robot::Robot& robot)
    : robot_(robot),
      rest_(robot.resting_targets()),
      origin_(rest_),
      goal_(rest_),
      present_(rest_) {}

void Shaper::begin(const robot::Readings& readings) noexcept {
  for (std::size_t i = 0; i < rest_.size(); ++i) {
    origin_[i] = goal_[i] = present_[i] =
        robot_.action.sets_positions() ? robot_.safety.position.clamp(i, readings.joint_position[i])
                                       : 0;
  }
}

double Shaper::aim_at_rest() noexcept {
  constexpr double steepest = 1.5;  // the slope of `ease` at its middle
  double time = robot_.safety.ramp;
  for (std::size_t i = 0; i < rest_.size(); ++i) {
    origin_[i] = present_[i];
    goal_[i] = rest_[i];
    time = std::max(time, steepest * std::abs(goal_[i] - origin_[i]) / robot_.safety.rate[i]);
  }
  return time;
}

Shaper::Cuts Shaper::aim(std::span<const double> wanted) noexcept {
  const robot::Safety& safety = robot_.safety;
  Cuts cuts;
  for (std::size_t i = 0; i < rest_.size(); ++i) {
    const double allowed =
        robot_.action.sets_positions() ? safety.position.clamp(i, wanted[i]) : wanted[i];
    const double reach = safety.rate[i] * robot_.control_period;
    origin_[i] = goal_[i];
    goal_[i] = std::clamp(allowed, origin_[i] - reach, origin_[i] + reach);
    cuts.position |= allowed != wanted[i];
    cuts.rate |= goal_[i] != allowed;
  }
  return cuts;
}

void Shaper::advance(double fraction) noexcept {
  for (std::size_t i = 0; i < rest_.size(); ++i)
    present_[i] = std::lerp(origin_[i], goal_[i], fraction);
}

void Shaper::glide(double fraction, double seconds) noexcept {
  for (std::size_t i = 0; i < rest_.size(); ++i) {
    const double reach = robot_.safety.rate[i] * seconds;
    present_[i] = std::clamp(std::lerp(origin_[i], goal_[i], fraction), present_[i] - reach,
                             present_[i] + reach);
  }
}

}  // namespace motoric::controller
