#pragma once

#include <cstdint>
#include <vector>

namespace motoric::train {

/// A metric over the steps of a run, in bounded memory: when the bins are full, neighbours merge.
/// Each keeps its extremes, so no spike is lost.
class Series {
 public:
  static constexpr std::size_t most_bins = 1024;

  struct Bin {
    double steps;  ///< the mean
    double mean;
    double low;
    double high;
    std::uint64_t count;
  };

  /// A value that is not finite is only counted.
  void add(double steps, double value);

  const std::vector<Bin>& bins() const { return bins_; }
  std::uint64_t non_finite() const { return non_finite_; }
  double last_steps() const { return last_steps_; }

 private:
  std::vector<Bin> bins_;
  std::uint64_t bin_size_ = 1;
  std::uint64_t non_finite_ = 0;
  double last_steps_ = 0;
};

}  // namespace motoric::train
