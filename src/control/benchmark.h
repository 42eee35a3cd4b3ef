#pragma once

#include "control/call.h"
#include "control/latency.h"
#include "motoric/loop.h"

namespace motoric {

struct BenchmarkOptions {
  double seconds = 2;
  /// Steps a second, with a sleep between them as in a control loop; 0 for back to back.
  double rate = 0;
  std::size_t threads = 1;
  // With a rate:
  bool warms = true;
  LoopOptions loop;  ///< but for the period
};

struct Timings {
  LatencyHistogram steps;
  double first_step_seconds = 0;  ///< which is not among `steps`
  // With a rate:
  LatencyHistogram responses;    ///< from each deadline until its step had ended
  std::uint64_t late_steps = 0;  ///< that ended after their period did
  double core_share = 0;         ///< the process's processor time over the time that passed
};

/// Times `Runner::step`, with its checks of inputs and outputs, for at least five steps.
Timings benchmark(const Policy& policy, const Arguments& arguments,
                  const BenchmarkOptions& options);

}  // namespace motoric
