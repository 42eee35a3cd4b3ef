#include "control/latency.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace motoric {
namespace {

// As in a float, a duration in nanoseconds keeps its top bits, and the number of those that it
// lost.
constexpr unsigned kept_bits = 10;
constexpr std::size_t buckets_per_doubling = 1U << (kept_bits - 1);

std::size_t bucket_of(std::uint64_t duration) {
  const unsigned lost = std::max<unsigned>(std::bit_width(duration), kept_bits) - kept_bits;
  return lost * buckets_per_doubling + (duration >> lost);
}

std::uint64_t longest_in(std::size_t bucket) {
  const std::size_t lost = std::max<std::size_t>(bucket / buckets_per_doubling, 1) - 1;
  return ((bucket - lost * buckets_per_doubling + 1) << lost) - 1;
}

}  // namespace

LatencyHistogram::LatencyHistogram()
    : buckets_(bucket_of(std::chrono::nanoseconds::max().count()) + 1) {}

void LatencyHistogram::add(std::chrono::nanoseconds duration) noexcept {
  const auto nanoseconds = static_cast<std::uint64_t>(std::max<std::int64_t>(duration.count(), 0));
  ++buckets_[bucket_of(nanoseconds)];
  ++count_;
  longest_ = std::max(longest_, nanoseconds);
}

double LatencyHistogram::quantile(double fraction) const {
  const double wanted = std::max(1.0, std::ceil(fraction * static_cast<double>(count_)));
  std::uint64_t seen = 0;
  for (std::size_t bucket = 0; bucket < buckets_.size(); ++bucket) {
    seen += buckets_[bucket];
    if (static_cast<double>(seen) >= wanted) {
      return static_cast<double>(std::min(longest_in(bucket), longest_)) * 1e-9;
    }
  }
  return 0;
}

}  // namespace motoric
