#include "control/pacer.h"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <ctime>

namespace motoric {
namespace {

constexpr std::int64_t nanoseconds_per_second = 1'000'000'000;
/// Warming and spinning may take one part of the time in this many.
constexpr std::int64_t warming_parts = 25;
/// Weights that take longer to pass do not stay in a core's own cache, so nothing would be won.
constexpr std::int64_t longest_warming = 400'000;
constexpr std::int64_t most_allowance = 4 * longest_warming;

std::int64_t monotonic_now() noexcept {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * nanoseconds_per_second + time.tv_nsec;
}

void sleep_until_monotonic(std::int64_t time) noexcept {
  const timespec until{time / nanoseconds_per_second, time % nanoseconds_per_second};
  while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, nullptr) == EINTR) {
  }
}

double to_seconds(std::int64_t time) noexcept {
  return static_cast<double>(time) / nanoseconds_per_second;
}

}  // namespace

double Loop::now() noexcept { return to_seconds(monotonic_now()); }

Pacer::Pacer(double period) : period_(std::llround(period * nanoseconds_per_second)) {}

double Pacer::next() const noexcept { return to_seconds(std::max(due_, monotonic_now())); }

double Pacer::wait(Warming warming) noexcept {
  Nanoseconds now = monotonic_now();
  if (due_ == 0) due_ = topped_up_ = now;
  if (returned_ != 0) {
    const Nanoseconds work = now - returned_;
    least_work_ = least_work_ == 0 ? work : std::min(work, least_work_ + least_work_ / 4 + 1);
  }
  const bool is_quick =
      least_work_ != 0 && least_work_ < std::min(4 * longest_warming, period_ / 3);
  if (now < due_ && warming.run != nullptr && is_quick) {
    warm_before(due_, warming);
    now = monotonic_now();
  }
  if (now < due_) {
    sleep_until_monotonic(due_);
    now = monotonic_now();
  }
  const Nanoseconds passed = (now - due_) / period_;
  missed_ += passed;
  returned_ = warming.run != nullptr ? now : 0;
  due_ += (passed + 1) * period_;
  return to_seconds(now);
}

void Pacer::warm_before(Nanoseconds deadline, Warming warming) noexcept {
  allowance_ = std::min(allowance_ + (deadline - topped_up_) / warming_parts, most_allowance);
  topped_up_ = deadline;
  // The third longest of the latest leads, so that one late wake-up does not set the pace.
  auto sorted = leads_;
  std::ranges::nth_element(sorted, sorted.end() - 3);
  const Nanoseconds lead = std::min(sorted.end()[-3], period_ / 2);
  if (warming_cost_ > longest_warming || allowance_ < lead) {
    // Forgetting lets it try again in a while, in case a disturbance made it look dear.
    warming_cost_ -= warming_cost_ / 1024;
    for (Nanoseconds& each : leads_) each -= each / 1024;
    return;
  }

  const Nanoseconds asked = std::max(deadline - lead, monotonic_now());
  sleep_until_monotonic(asked);
  const Nanoseconds woke = monotonic_now();
  if (woke < deadline || turns_ < leads_.size()) {
    warming.run(warming.subject);
    const Nanoseconds cost = monotonic_now() - woke;
    // One dear turn moves it by an eighth, unless nothing else is known.
    warming_cost_ = turns_ == 0 ? cost : warming_cost_ + (cost - warming_cost_) / 8;
  }
  leads_[turns_++ % leads_.size()] = woke - asked + warming_cost_ + warming_cost_ / 4;
  // Another sleep would let the core fall idle, which is what empties its caches.
  Nanoseconds now = monotonic_now();
  while (now < deadline) now = monotonic_now();
  allowance_ -= std::min(now - woke, most_allowance);
}

}  // namespace motoric
