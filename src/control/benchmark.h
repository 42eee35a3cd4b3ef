#pragma once

#include "control/call.h"
#include "control/latency.h"

namespace motoric {

struct BenchmarkOptions {
  double seconds = 2;
  /// Steps a second, with a sleep between them as in a control loop; 0 for back to back.
  double rate = 0;
  std::size_t threads = 1;
};

struct Timings {
  LatencyHistogram steps;
  double first_step_seconds = 0;  ///< which is not among `steps`
  std::uint64_t late_steps = 0;   ///< that ended after their period did
};

/// Times `Runner::step`, with its checks of inputs and outputs, for at least five steps.
Timings benchmark(const Policy& policy, const Arguments& arguments,
                  const BenchmarkOptions& options);

}  // namespace motoric
