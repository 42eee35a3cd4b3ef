#pragma once

// A robot that can tell a wrong row from a right one. Each row is a stride from one place to the
// next, and names the place that it must start from.

#include <algorithm>
#include <array>
#include <thread>
#include <utility>

#include "core/random.h"
#include "motoric/scheduler.h"
#include "support/support.h"

namespace motoric::test {

/// The observation is [episode, place], and a row is [episode, place, chunk].
constexpr std::size_t stride_size = 3;
inline const std::vector<float> standing{-1, -1, -1};

inline void pause_at_random(Random& random, std::uint64_t most_microseconds) {
  std::this_thread::sleep_for(std::chrono::microseconds(random.bits() % most_microseconds));
}

inline std::vector<float> strides(float episode, float place, std::size_t rows, float chunk) {
  std::vector<float> all;
  for (std::size_t row = 0; row < rows; ++row)
    all.insert(all.end(), {episode, place + static_cast<float>(row), chunk});
  return all;
}

class Walker {
 public:
  explicit Walker(Scheduler scheduler) : scheduler_(std::move(scheduler)) {}

  /// One control step, which fails the test if its row is the wrong one.
  Tick step() {
    if (scheduler_.wants_observation())
      std::ranges::copy(std::array{episode_, place_}, scheduler_.input("where").begin());
    const Tick tick = scheduler_.tick();
    const std::vector<float> action(tick.action.begin(), tick.action.end());
    if (tick.kind != Tick::Kind::acting) {
      EXPECT_EQ(action, tick.kind == Tick::Kind::stopped ? std::vector<float>() : standing);
      return tick;
    }
    EXPECT_EQ(action.at(0), episode_);
    EXPECT_EQ(action.at(1), place_++);
    EXPECT_GE(action.at(2), std::exchange(chunk_, action[2]));
    return tick;
  }

  void reset() {
    scheduler_.reset();
    ++episode_;
    place_ = 0;
  }

  /// With a new episode now and then, until `is_enough` holds for the statistics.
  void walk(Random& random, std::uint64_t most_microseconds, const auto& is_enough) {
    for (int steps = 0; !is_enough(scheduler_.statistics()); ++steps) {
      ASSERT_LT(steps, 200'000) << scheduler_.last_error();
      ASSERT_FALSE(testing::Test::HasFailure());
      if (step().kind == Tick::Kind::stopped || random.bits() % 200 == 0) reset();
      if (most_microseconds > 0) pause_at_random(random, most_microseconds);
    }
  }

  Scheduler& scheduler() { return scheduler_; }

 private:
  Scheduler scheduler_;
  float episode_ = 0;
  float place_ = 0;
  float chunk_ = 0;
};

}  // namespace motoric::test
