#include "nn/guidance.h"

#include "graph/gradient.h"
#include "graph/ops.h"

namespace motoric::nn {

// x̂ = x + (1 − τ)·u,   u′ = u + min(5, (τ² + (1 − τ)²) / τ(1 − τ)) · (∂x̂/∂x)ᵀ [w ⊙ (Y − x̂)]
graph::Value guide_velocity(const Guide& guide, const graph::Value& x, const graph::Value& u,
                            const graph::Value& tau) {
  if (!guide.target) return u;
  const graph::Value estimate = x + (1 - tau) * u;
  const graph::Value error = expand_dims(guide.weights, -1) * (guide.target - estimate);
  const graph::Value gain =
      graph::minimum((square(tau) + square(1 - tau)) / graph::maximum(tau * (1 - tau), 1e-6), 5);
  return u + gain * graph::pull_back({estimate}, {error}, {x})[0];
}

}  // namespace motoric::nn
