#include "report/series.h"

#include <algorithm>
#include <cmath>

namespace motoric::train {
namespace {

Series::Bin merge(const Series::Bin& a, const Series::Bin& b) {
  const std::uint64_t count = a.count + b.count;
  const double share = static_cast<double>(b.count) / static_cast<double>(count);
  return {std::lerp(a.steps, b.steps, share), std::lerp(a.mean, b.mean, share),
          std::min(a.low, b.low), std::max(a.high, b.high), count};
}

}  // namespace

void Series::add(double steps, double value) {
  last_steps_ = steps;
  if (!std::isfinite(value)) {
    ++non_finite_;
    return;
  }
  const Bin point{steps, value, value, value, 1};
  if (!bins_.empty() && bins_.back().count < bin_size_) {
    bins_.back() = merge(bins_.back(), point);
    return;
  }
  if (bins_.size() == most_bins) {
    for (std::size_t i = 0; i < most_bins / 2; ++i)
      bins_[i] = merge(bins_[2 * i], bins_[2 * i + 1]);
    bins_.resize(most_bins / 2);
    bin_size_ *= 2;
  }
  bins_.push_back(point);
}

}  // namespace motoric::train
