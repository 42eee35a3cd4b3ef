#pragma once

#include "nn/layers.h"

namespace motoric::nn {

/// Flax's GRUCell, in two halves: the first needs no state, so it can take all time steps at once.
class Gru {
 public:
  explicit Gru(Scope cell) : cell_(std::move(cell)) {}

  std::size_t state_width() const { return (cell_ / "hr" / "kernel").shape(2)[0]; }

  /// What the input adds to the reset gate, the update gate and the candidate.
  graph::Values project(const Value& x) const;
  /// The next state, from one step's projections.
  Value advance(const graph::Values& projections, const Value& h) const;

 private:
  Scope cell_;
};

}  // namespace motoric::nn
