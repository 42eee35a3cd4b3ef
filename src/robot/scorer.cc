#include "robot/scorer.h"

#include <cmath>

namespace motoric::robot {
namespace {

constexpr double default_standing_below = 0.01;

double measure(const RewardTerm& term, std::span<const double> values) {
  using enum RewardTerm::Measure;
  double total = 0;
  for (const double x : values) {
    total += term.measure == sum ? x : term.measure == abs ? std::abs(x) : x * x;
  }
  return term.measure == bell ? std::exp(-total / (term.width * term.width)) : total;
}

/// How many of a condition's tests hold.
std::size_t count_holding(Condition& condition, const Readings& readings, const Memory& memory) {
  const std::span<const double> values = condition.signal.read(readings, memory);
  std::size_t count = 0;
  for (std::size_t i = 0; i < condition.below.size(); ++i) count += values[i] < condition.below[i];
  for (std::size_t i = 0; i < condition.above.size(); ++i) count += values[i] > condition.above[i];
  return count;
}

}  // namespace

Scorer::Scorer(const Robot& robot)
    : reward_(robot.reward),
      floor_(robot.reward_floor),
      standing_below_(robot.gait.standing ? robot.gait.standing->below : default_standing_below),
      fall_(robot.fall),
      success_(robot.success) {}

Score Scorer::score(const Readings& readings, const Memory& memory) noexcept {
  const auto any_holds = [&](Condition& tests) {
    return count_holding(tests, readings, memory) > 0;
  };
  const auto all_hold = [&](Condition& tests) {
    return count_holding(tests, readings, memory) == tests.below.size() + tests.above.size();
  };
  Score score{.fallen = std::ranges::any_of(fall_, any_holds)};
  if (!success_.empty()) score.succeeded = !score.fallen && std::ranges::all_of(success_, all_hold);
  score.reward = reward(readings, memory, score.fallen);
  return score;
}

double Scorer::reward(const Readings& readings, const Memory& memory, bool has_fallen) noexcept {
  using enum RewardTerm::When;
  const auto sum_of = [&](auto... whens) {
    double total = 0;
    for (RewardTerm& term : reward_) {
      if (((term.when != whens) && ...)) continue;
      total += term.weight * measure(term, term.signal.read(readings, memory));
    }
    return total;
  };
  double total = sum_of(always, is_standing(memory.command, standing_below_) ? standing : moving);
  if (floor_ && total < *floor_) total = *floor_;
  // The floor would hide the cost of a fall.
  return has_fallen ? total + sum_of(fallen) : total;
}

}  // namespace motoric::robot
