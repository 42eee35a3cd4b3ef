#pragma once

// The parts of a Gemma layer, which the prefix model and the action expert put together each in its
// own way. Rows are [..., rows, width], and heads [..., rows, heads, size].

#include "nn/layers.h"

namespace motoric::models::pi05 {

struct KeysAndValues {
  graph::Value k;
  graph::Value v;
};

/// The rows of one, and then those of the other.
KeysAndValues joined(const KeysAndValues& first, const KeysAndValues& second);

/// A norm's output, and the gate on what the branch after it adds.
struct Normed {
  graph::Value y;
  graph::Value gate;  ///< absent for 1

  graph::Value gated(const graph::Value& branch) const { return gate ? gate * branch : branch; }
};

/// With a `modulation` [..., 3·width] it is adaptive, and reads no weight.
Normed rms_norm(const nn::Scope& norm, const graph::Value& x, const graph::Value& modulation = {});

/// NumPy's `repeat`.
graph::Value repeat_each(const graph::Value& x, std::size_t times, int axis);

/// For each row of `valid` [..., rows], the number of valid ones up to it, less one.
graph::Value positions_of(const graph::Value& valid);

/// softmax(q·kᵀ)·v over the keys that `seen` marks, where consecutive query heads share a key head.
graph::Value grouped_attention(const graph::Value& q, const KeysAndValues& context,
                               const graph::Value& seen);

struct GemmaSizes {
  std::size_t depth;
  std::size_t heads;
  std::size_t key_heads;
  std::size_t head_size;

  bool operator==(const GemmaSizes&) const = default;
};

class Gemma {
 public:
  /// The two models' weights lie side by side under `llm`, where the expert's end in "_1".
  Gemma(nn::Scope llm, std::string suffix);

  const GemmaSizes& sizes() const { return sizes_; }
  std::size_t row_size() const { return row_size_; }

  nn::Scope attention_norm(std::size_t layer) const;
  nn::Scope mlp_norm(std::size_t layer) const;
  nn::Scope final_norm() const { return llm_ / ("final_norm" + suffix_); }

  /// From ids [..., tokens] to rows.
  graph::Value embed(const graph::Value& tokens) const;
  /// Rotated to their positions, and scaled.
  graph::Value queries(std::size_t layer, const graph::Value& y,
                       const graph::Value& positions) const;
  KeysAndValues keys_and_values(std::size_t layer, const graph::Value& y,
                                const graph::Value& positions) const;
  /// What a masked row attends to, since all of its logits are replaced: the plain mean of the
  /// values, as one row with each query head's.
  graph::Value mean_value(const graph::Value& v) const;
  /// From what the heads have attended to, back to a row.
  graph::Value join_heads(std::size_t layer, const graph::Value& attended) const;
  graph::Value mlp(std::size_t layer, const graph::Value& y) const;

 private:
  nn::Scope layers() const { return llm_ / "layers"; }
  nn::Scope einsum(std::size_t layer, const std::string& name) const;
  /// Of q, k and v, in that order.
  graph::Value project(std::size_t layer, std::size_t which, const graph::Value& y) const;

  nn::Scope llm_;
  std::string suffix_;
  bool has_joint_qkv_;
  GemmaSizes sizes_{};
  std::size_t row_size_ = 0;
};

}  // namespace motoric::models::pi05
