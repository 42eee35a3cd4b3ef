#pragma once

#include <optional>

#include "graph/graph.h"

namespace motoric::graph {

/// softmax(q·kᵀ)·v for each group and head. q, k and v are [groups, tokens, heads, size], and may
/// be followed by a mask [groups, keys], and then by dropout's factors on the softmax
/// [keys, queries]. A hidden key's logit is replaced by the lowest float, so a query that sees no
/// key attends to all alike.
struct Attention final : Primitive {
  std::string name() const override { return causal_position ? "causal attention" : "attention"; }
  std::vector<Dims> infer(const Values& inputs) const override;
  void reference(const Call& call) const override;
  Values gradient(const Backward& backward) const override;

  /// Query i sees no key after the one at this position plus i.
  std::optional<std::size_t> causal_position;
  bool has_mask = false;
  bool has_dropout = false;

  static constexpr std::size_t mask_input = 3;
  std::size_t dropout_input() const { return has_mask ? 4 : 3; }
};

/// dq, dk and dv, from an attention's inputs followed by the cotangent of its output.
struct AttentionGradient final : Primitive {
  explicit AttentionGradient(Attention its_attention) : attention(std::move(its_attention)) {}
  std::string name() const override { return attention.name() + " gradient"; }
  std::vector<Dims> infer(const Values& inputs) const override;
  void reference(const Call& call) const override;

  Attention attention;
};

}  // namespace motoric::graph
