#include "controller/cadence.h"

#include <algorithm>
#include <cmath>

namespace motoric::controller {

bool Cadence::is_due(double time) const noexcept { return !due_ || time + usual_gap_ / 2 >= *due_; }

Cadence::Beat Cadence::beat(double now) noexcept {
  if (!std::isfinite(now)) return {.is_valid = false};
  const double gap = std::min(now - last_.value_or(now), period_);
  if (gap > 0) {
    gaps_ = std::min(gaps_ + 1, 16.0);
    usual_gap_ += (gap - usual_gap_) / gaps_;
  }
  constexpr unsigned most_repeats = 100;  // A coarse clock gives a few.
  repeats_ = gap == 0 ? std::min(repeats_ + 1, most_repeats) : 0;
  Beat beat{gap >= 0 && repeats_ < most_repeats, is_due(now), gap, usual_gap_};
  last_ = now;
  if (!due_ || now - first_miss_ > 1) lately_missed_ = 0;
  if (beat.is_due) {
    const double missed = std::clamp(std::floor((now - due_.value_or(now)) / period_), 0.0, 1e15);
    due_ = due_.value_or(now) + (missed + 1) * period_;
    if (lately_missed_ == 0) first_miss_ = now;
    lately_missed_ += missed * period_;
    beat.missed = static_cast<std::uint64_t>(missed);
  }
  beat.lately_missed = lately_missed_;
  // The last call of a period reaches its end, whatever the jitter.
  if (const double next = now + usual_gap_; !is_due(next))
    beat.fraction = std::clamp(1 - (*due_ - next) / period_, 0.0, 1.0);
  return beat;
}

}  // namespace motoric::controller
