#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/progress.h"
#include "report/metrics.h"

namespace motoric::train {

/// A run's progress on standard error: on a terminal one line that redraws in place, and elsewhere
/// a plain line at the start, every 30 seconds and at the end. It is wiped when the object goes.
class StatusLine {
 public:
  /// The run goes on from `first_update`, and its speed is measured from there.
  StatusLine(std::uint64_t first_update, std::uint64_t last_update, std::uint64_t steps_per_update);

  void show(const Row& row, const Metrics& highlights);
  /// Prints a lasting line above the bar.
  void print(std::string_view line);
  /// Frees the line for other output. The next `show` draws it again.
  void wipe() { line_.wipe(); }

 private:
  using Clock = LiveLine::Clock;

  std::uint64_t first_update_;
  std::uint64_t last_update_;
  std::uint64_t steps_per_update_;
  Clock::time_point start_ = Clock::now();
  std::optional<Clock::time_point> last_printed_;
  LiveLine line_;
};

struct Status {
  std::uint64_t update;
  std::uint64_t last_update;
  std::uint64_t steps;
  std::uint64_t steps_per_update;
  std::optional<double> seconds_per_update;
  Metrics highlights;
};

/// "[###-------] 120/400  1.5M steps  35.2k/s  1m 39s left  eval/return 912.4". What does not fit
/// in `columns` is left out whole, from the right, so that no number is cut short.
std::string format_status(const Status& status, std::size_t columns);

}  // namespace motoric::train
