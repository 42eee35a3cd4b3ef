#include "optim/schedule.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace motoric::optim {

double Schedule::rate(std::uint64_t steps) const {
  const std::uint64_t update = steps / steps_per_update;
  const auto k = static_cast<double>(update);
  const auto total = static_cast<double>(updates);
  if (kind == Kind::constant) return peak;
  if (kind == Kind::linear) return peak * (1 - k / total);

  auto rise = static_cast<double>(warmup.value_or(std::max<std::uint64_t>(1, updates / 10)));
  double fall = rise;
  if (kind == Kind::warmup_hold_cosine) {
    rise = std::min(rise, total);
    fall = std::max(rise, std::floor(hold * total));
  }
  if (k < rise) return starts_above_zero ? peak * (k + 1) / (rise + 1) : peak * k / rise;
  const double q = std::clamp((k - fall) / std::max(1.0, total - fall), 0.0, 1.0);
  return peak * (floor + (1 - floor) * 0.5 * (1 + std::cos(std::numbers::pi * q)));
}

}  // namespace motoric::optim
