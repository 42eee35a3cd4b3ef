#pragma once

// The parts of PPO's loss (Schulman et al., arXiv 1707.06347) that its variants share.

#include "graph/ops.h"
#include "optim/cluster.h"

namespace motoric::train::ppo {

using graph::Value;

/// Independent normal distributions along the last axis.
struct Gaussian {
  Value mean;
  Value deviation;
  Value log_deviation;

  /// Σ −½((x − mean) / deviation)² − ln deviation − ½ ln 2π
  Value log_density(const Value& x) const;
  /// Σ ln deviation + ½ + ½ ln 2π
  Value entropy() const;
};

/// This process's share of a minibatch's items, which are samples or sequences.
struct Minibatch {
  optim::Cluster& cluster;
  std::size_t items;

  std::size_t own_items() const { return cluster.share_of(items).size; }
  /// From a mean over this share, the mean over the whole minibatch.
  Value overall(const Value& own_mean) const;
  /// (x − mean) / (standard deviation + 1e-8), over the whole minibatch
  Value standardise(const Value& x) const;
};

/// −mean min(ratio·advantage, clip(ratio, 1 − epsilon, 1 + epsilon)·advantage)
Value clipped_surrogate(const Value& ratio, const Value& advantage, double epsilon);

/// The share of the ratios that are further than epsilon from 1.
Value clipped_fraction(const Value& ratio, double epsilon);

/// The squared error of the value, or of one held within epsilon of the old value if that is
/// greater.
Value clipped_value_error(const Value& value, const Value& old_value, const Value& target,
                          double epsilon);

}  // namespace motoric::train::ppo
