#pragma once

#include <span>
#include <vector>

#include "optim/live_tree.h"

namespace motoric::train::ppo {

/// The running mean and biased variance of some features.
struct Moments {
  Moments(std::size_t features, double first_count)
      : mean(features), variance(features, 1), count(first_count) {}

  /// Takes in rows that are `stride` apart, and begin with the features, from each process.
  void merge(std::span<const float> rows, std::size_t stride,
             optim::Cluster& cluster = optim::Cluster::alone());
  void describe(optim::LiveTree& tree, const Path& root);

  std::vector<double> mean;
  std::vector<double> variance;
  double count;
};

}  // namespace motoric::train::ppo
