#include "nn/recurrent.h"

namespace motoric::nn {

graph::Values Gru::project(const Value& x) const {
  const std::size_t size = state_width();
  return {dense(cell_ / "ir", x, size), dense(cell_ / "iz", x, size), dense(cell_ / "in", x, size)};
}

// r  = σ(x·Wᵢᵣ + bᵢᵣ + h·Wₕᵣ)
// z  = σ(x·Wᵢz + bᵢz + h·Wₕz)
// n  = tanh(x·Wᵢₙ + bᵢₙ + r ⊙ (h·Wₕₙ + bₕₙ))
// h′ = (1 − z) ⊙ n + z ⊙ h
Value Gru::advance(const graph::Values& projections, const Value& h) const {
  const std::size_t size = state_width();
  const Value r = sigmoid(projections[0] + linear(cell_ / "hr", h, size));
  const Value z = sigmoid(projections[1] + linear(cell_ / "hz", h, size));
  const Value n = tanh(projections[2] + r * dense(cell_ / "hn", h, size));
  return (1 - z) * n + z * h;
}

}  // namespace motoric::nn
