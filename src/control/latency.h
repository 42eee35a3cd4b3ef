#pragma once

#include <chrono>
#include <cstdint>
#include <vector>

namespace motoric {

/// Durations, kept in fixed memory however many there are, to within 0.2%.
class LatencyHistogram {
 public:
  LatencyHistogram();

  void add(std::chrono::nanoseconds duration) noexcept;

  std::uint64_t count() const { return count_; }
  /// The least duration, in seconds, that this fraction of all does not exceed. 1 gives the
  /// maximum.
  double quantile(double fraction) const;

 private:
  std::vector<std::uint64_t> buckets_;
  std::uint64_t count_ = 0;
  std::uint64_t longest_ = 0;
};

}  // namespace motoric
