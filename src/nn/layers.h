#pragma once

// Layers find their weights under the names that Flax gives them, and take their sizes from them.
// Each works on the last axis of its input, whatever axes come before.

#include <optional>

#include "graph/ops.h"
#include "nn/weights.h"

namespace motoric::nn {

using graph::Value;

/// The size of the last axis.
std::size_t width(const Value& x);

/// One of Flax's activation functions.
struct Activation {
  graph::Op op;

  Value operator()(const Value& x) const { return graph::elementwise(op, {x}); }

  /// The names that `named` knows.
  static std::vector<std::string> names();
  static Activation named(std::string_view name);
};

/// x·kernel. If `outputs` is given, the kernel must have that many columns.
Value linear(const Scope& layer, const Value& x, std::optional<std::size_t> outputs = {});

/// x·kernel + bias
Value dense(const Scope& layer, const Value& x, std::optional<std::size_t> outputs = {});

/// base(x) + (x·A)·B, with no factor of alpha over the rank
Value low_rank_dense(const Scope& layer, const Value& x, std::optional<std::size_t> outputs = {});

/// (x − mean) / √(var + epsilon) · scale + bias, with the stored statistics
Value batch_norm(const Scope& layer, const Value& x, double epsilon);

/// (x − mean) / √(variance + epsilon) · scale + bias
Value layer_norm(const Scope& layer, const Value& x, double epsilon);

}  // namespace motoric::nn
