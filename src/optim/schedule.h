#pragma once

#include <cstdint>
#include <optional>

namespace motoric::optim {

/// A learning rate, which changes from one update of several steps to the next.
struct Schedule {
  enum class Kind { constant, linear, warmup_cosine, warmup_hold_cosine };

  Kind kind = Kind::constant;
  double peak = 0;
  std::uint64_t updates = 1;
  std::uint64_t steps_per_update = 1;
  std::optional<std::uint64_t> warmup;  ///< in updates; by default a tenth of them
  double floor = 0;                     ///< where a cosine ends, as a share of the peak
  double hold = 0.5;                    ///< the share of the updates after which a held rate falls
  bool starts_above_zero = false;       ///< openpi's warm-up, which begins at peak / (warmup + 1)

  /// For the step that follows this many.
  double rate(std::uint64_t steps) const;
};

}  // namespace motoric::optim
