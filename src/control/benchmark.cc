#include "control/benchmark.h"

#include <algorithm>
#include <ctime>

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
  if (options.rate == 0) {
    const Clock::time_point warm = now + to_duration(options.seconds / 20);
    while (now < warm) timed_step();
    const Clock::time_point end = now + to_duration(options.seconds);
    while (now < end || timings.steps.count() < fewest_steps) timings.steps.add(timed_step());
    return timings;
  }

  LoopOptions pace = options.loop;
  pace.period = 1 / options.rate;
  Loop loop(pace);
  const double start = loop.wait();
  const std::clock_t busy_before = std::clock();
  double ended = start;
  while (ended < start + options.seconds || timings.steps.count() < fewest_steps) {
    const auto turn = static_cast<double>(1 + timings.steps.count() + loop.missed());
    options.warms ? loop.wait(runner) : loop.wait();
    timings.steps.add(timed_step());
    ended = Loop::now();
    const double response = ended - (start + turn * pace.period);
    timings.responses.add(to_duration(response));
    timings.late_steps += response > pace.period ? 1 : 0;
  }
  timings.core_share =
      static_cast<double>(std::clock() - busy_before) / CLOCKS_PER_SEC / (ended - start);
  return timings;
}

}  // namespace motoric
