#pragma once

#include "robot/field.h"
#include "robot/state_exchange.h"

namespace motoric::sim {

/// An amount that is never negative: one number, or `[low, high]` to draw from.
struct Amount {
  double low = 0;
  double high = 0;

  static Amount read(const robot::Field& field) {
    const robot::Values ends = field.numbers(2, &robot::Field::non_negative_number);
    if (ends[0] > ends[1]) field.refuse("the first number is above the second; write [low, high]");
    return {ends[0], ends[1]};
  }

  double draw(Random& random) const noexcept { return random.uniform(low, high); }
};

/// Comes due after each interval, and holds the generator of whatever then happens.
class Timer {
 public:
  explicit Timer(Amount interval) : interval_(interval) {}

  void reset(std::uint64_t seed) noexcept {
    random_ = Random(seed);
    next_time_ = interval_.draw(random_);
  }

  /// Whether it is due at `time`, in which case the next interval begins.
  bool rings(double time) noexcept {
    // A scene's clock is a sum of steps, and may fall short of a round time by a rounding error.
    if (time < next_time_ - 1e-9) return false;
    next_time_ = time + interval_.draw(random_);
    return true;
  }

  Random& random() noexcept { return random_; }
  void exchange_state(robot::StateExchange& state) noexcept { state(random_, next_time_); }

 private:
  Amount interval_;  ///< s
  Random random_{0};
  double next_time_ = 0;
};

}  // namespace motoric::sim
