#include "robot/scorer.h"

#include <cmath>

namespace motoric::robot {
namespace {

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

Score Scorer::score(const Readings& readings, const Memory& memory) noexcept {
  const auto any_holds = [&](Condition& tests) {
    return count_holding(tests, readings, memory) > 0;
  };
  const auto all_hold = [&](Condition& tests) {
    return count_holding(tests, readings, memory) == tests.below.size() + tests.above.size();
  };
  Score score{.fallen = std::ranges::any_of(fall_, any_holds)};
  if (!success_.empty()) score.succeeded = !score.fallen && std::ranges::all_of(success_, all_hold);
  for (RewardTerm& term : reward_) {
    score.reward += term.weight * measure(term, term.signal.read(readings, memory));
  }
  return score;
}

}  // namespace motoric::robot
