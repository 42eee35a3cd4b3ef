#include "control/benchmark.h"

#include <algorithm>
#include <thread>

namespace motoric {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

Clock::duration to_duration(double seconds) {
  return std::chrono::duration_cast<Clock::duration>(Seconds(seconds));
}

}  // namespace

Timings benchmark(const Policy& policy, const Arguments& arguments,
                  const BenchmarkOptions& options) {
  constexpr std::uint64_t fewest_steps = 5;
  Runner runner = make_runner(policy, arguments, options.threads);
  Clock::time_point now;
  const auto timed_step = [&] {
    const Clock::time_point start = Clock::now();
    const Status status = runner.step();
    now = Clock::now();
    check_step(status, policy, arguments);
    return now - start;
  };

  Timings timings;
  timings.first_step_seconds = Seconds(timed_step()).count();
  const Clock::time_point warm = now + to_duration(options.seconds / 20);
  while (options.rate == 0 && now < warm) timed_step();

  const Clock::duration period = to_duration(options.rate > 0 ? 1 / options.rate : 0);
  const Clock::time_point end = now + to_duration(options.seconds);
  for (Clock::time_point due = now + period; now < end || timings.steps.count() < fewest_steps;) {
    if (options.rate > 0) std::this_thread::sleep_until(due);
    timings.steps.add(timed_step());
    due += period;
    if (options.rate > 0 && now > due) {
      ++timings.late_steps;
      due = now;  // a late step is not followed by a burst
    }
  }
  return timings;
}

}  // namespace motoric
