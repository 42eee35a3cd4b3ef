#pragma once

// The parts of PPO's loss (Schulman et al., arXiv 1707.06347) that its variants share.

#include "graph/ops.h"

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

/// (x − mean) / (standard deviation + 1e-8), over all the elements
Value standardise(const Value& x);

/// −mean min(ratio·advantage, clip(ratio, 1 − epsilon, 1 + epsilon)·advantage)
Value clipped_surrogate(const Value& ratio, const Value& advantage, double epsilon);

/// The share of the ratios that are further than epsilon from 1.
Value clipped_fraction(const Value& ratio, double epsilon);

/// The squared error of the value, or of one held within epsilon of the old value if that is
/// greater.
Value clipped_value_error(const Value& value, const Value& old_value, const Value& target,
                          double epsilon);

}  // namespace motoric::train::ppo
