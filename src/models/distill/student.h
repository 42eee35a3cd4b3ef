#pragma once

#include "nn/layers.h"

namespace motoric::models::distill {

using graph::Value;
using nn::Scope;

/// A vision transformer over a depth image, and a rectified flow over a chunk of actions.
class Student {
 public:
  explicit Student(const Scope& params);

  std::size_t action_size() const;
  std::size_t privileged_size() const;
  std::size_t proprio_size() const;
  std::size_t channels() const;
  std::size_t patch_size() const;
  std::size_t patch_count() const;
  /// How many later rows of x a row of the velocity depends on.
  std::size_t reach() const;

  /// The class token c [batch, width] of an image [batch, rows, columns, channels].
  Value encode(const Value& depth) const;
  /// The feature f that conditions the flow.
  Value feature(const Value& c) const;
  /// Two estimates of the privileged state.
  Value physics(const Value& c) const;
  Value auxiliary(const Value& f) const;

  // The flow's first convolution reads rows [actions, embedded time, embedded condition]. It is
  // linear and the embeddings are the same in every row, so their shares of its result are computed
  // apart, and only for the few rows that the padding tells apart: [..., few, width].
  Value time_share(const Value& time, std::size_t rows) const;
  Value condition_share(const Value& proprio, const Value& f, std::size_t rows) const;
  /// v(x, t) for x [batch, rows, actions], given the sum of those two shares.
  Value velocity(const Value& x, const Value& shares) const;

 private:
  Value first_kernel() const;
  Value share(const Value& embedding, std::size_t first_channel, std::size_t rows) const;

  Scope params_;
  Scope encoder_;
  Scope flow_;
};

}  // namespace motoric::models::distill
