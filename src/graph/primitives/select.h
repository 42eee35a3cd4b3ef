#pragma once

// Indices are floats like all other values, and so are exact up to 2²⁴.

#include "graph/graph.h"

namespace motoric::graph {

/// x with `axis` replaced by the elements that indices pick along it: one list for all, or one for
/// each place along the axes before it.
struct Take final : Primitive {
  explicit Take(std::size_t its_axis) : axis(its_axis) {}
  std::string name() const override { return "take"; }
  std::vector<Dims> infer(const Values& inputs) const override;
  void reference(const Call& call) const override;
  Values gradient(const Backward& backward) const override;

  std::size_t axis;
};

inline bool is_index(float index, std::size_t length) {
  return index >= 0 && index < static_cast<float>(length);
}

/// [..., n, length], with a one where each of the indices [..., n] points.
Value one_hot(const Value& indices, std::size_t length);

/// dx from a take's dy and its one list of indices. What was picked more than once gets the sum.
struct TakeGradient final : Primitive {
  TakeGradient(std::size_t its_axis, std::size_t its_length) : axis(its_axis), length(its_length) {}
  std::string name() const override { return "take gradient"; }
  std::vector<Dims> infer(const Values& inputs) const override;
  void reference(const Call& call) const override;

  std::size_t axis;
  std::size_t length;  ///< of x, along it
};

/// The indices of the greatest along the last axis, in order. NaN counts as greatest of all.
struct TopK final : Primitive {
  explicit TopK(std::size_t its_count) : count(its_count) {}
  std::string name() const override { return "top_k"; }
  std::vector<Dims> infer(const Values& inputs) const override;
  void reference(const Call& call) const override;
  Values gradient(const Backward&) const override { return {}; }

  std::size_t count;
};

}  // namespace motoric::graph
