#pragma once

#include <cstdint>
#include <optional>

namespace motoric::controller {

/// Picks, among calls that come at any times, those at which the policy runs: the nearest to each
/// multiple of its period.
class Cadence {
 public:
  struct Beat {
    bool is_valid = true;  ///< the time is finite, and has neither fallen nor stuck
    bool is_due = false;
    double gap = 0;  ///< since the call before, but at most a period
    double usual_gap = 0;
    /// How much of the period, from 0 to 1, will have passed by the next call.
    double fraction = 1;
    std::uint64_t missed = 0;  ///< steps whose time passed since the call before
    double lately_missed = 0;  ///< the time of those, and of others within a second
  };

  explicit Cadence(double period) : period_(period), usual_gap_(period) {}

  /// The next call is due.
  void restart() noexcept { due_.reset(); }
  Beat beat(double now) noexcept;
  bool is_due(double time) const noexcept;

 private:
  double period_;
  double usual_gap_;  ///< a moving mean
  double gaps_ = 0;   ///< how many that is over
  std::optional<double> last_;
  std::optional<double> due_;
  unsigned repeats_ = 0;  ///< of the same time
  double first_miss_ = 0;
  double lately_missed_ = 0;
};

}  // namespace motoric::controller
