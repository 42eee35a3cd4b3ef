#pragma once

// Indices are floats like all other values, and so are exact up to 2²⁴.

#include "graph/graph.h"

namespace motoric::graph {

/// x with `axis` replaced by the elements that a list of indices picks along it.
struct Take final : Primitive {
  explicit Take(std::size_t its_axis) : axis(its_axis) {}
  std::string name() const override { return "take"; }
  std::vector<Dims> infer(const Values& inputs) const override;
  void reference(const Call& call) const override;
  Values gradient(const Backward& backward) const override;

  std::size_t axis;
};

/// dx from a take's dy and indices. What was picked more than once gets the sum.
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
