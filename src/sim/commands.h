#pragma once

#include "robot/signal.h"
#include "sim/draws.h"

namespace motoric::sim {

/// Draws a command at the start of each episode, and again after each interval.
class Commands {
 public:
  /// `section` is the file's key `command`, where that gives ranges.
  explicit Commands(const robot::Field& section);

  void reset(std::uint64_t seed, std::span<double> command) noexcept;
  /// Draws if the time has come.
  void update(double time, std::span<double> command) noexcept;
  void exchange_state(robot::StateExchange& state) noexcept { state(timer_); }

 private:
  void draw(std::span<double> command) noexcept;

  robot::Bounds bounds_;
  double standing_chance_ = 0;
  Timer timer_;
};

}  // namespace motoric::sim
