#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "motoric/error.h"

namespace motoric {

class Controller;
class Runner;

struct LoopOptions {
  double period = 0;  ///< in seconds
  /// From 1 to 99 for the real-time policy SCHED_FIFO, or 0 to stay as it is.
  int priority = 0;
  int core = -1;  ///< the one to stay on, or −1 for any
  /// Keeps all the process's memory, present and future, from being paged out.
  bool lock_memory = false;
  /// Hears of what the system refuses, and the cure. If empty, that goes to standard error.
  std::function<void(std::string_view)> on_note;
};

/// Keeps the thread that makes it to absolute deadlines, so that lateness never adds up. Threads
/// inherit a priority and a core, so make it after the controller. The options outlast it.
class MOTORIC_API Loop {
 public:
  /// Throws Error for an option that makes no sense. What the system refuses is only a note.
  explicit Loop(const LoopOptions& options);
  Loop(Loop&&) noexcept;
  Loop& operator=(Loop&&) noexcept;
  ~Loop();

  /// In seconds, on CLOCK_MONOTONIC.
  static double now() noexcept;

  /// Sleeps until the next deadline, and returns `now()`. The first call returns at once. After an
  /// overrun so does the next, and deadlines that have passed altogether are missed, not made up.
  double wait() noexcept;
  /// The same, but if the policy is about to run it wakes a little early, warms the caches, and
  /// spins until the deadline. It does so only while that takes under 4% of the time.
  double wait(Runner& runner) noexcept;
  double wait(Controller& controller) noexcept;

  std::uint64_t missed() const noexcept;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace motoric
