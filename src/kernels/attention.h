#pragma once

#include "kernels/isa.h"
#include "kernels/team.h"

namespace motoric::kernels {

/// An array [groups, tokens, heads, size], whose last axis is contiguous.
struct Heads {
  const float* data;
  std::size_t group_stride;
  std::size_t token_stride;
  std::size_t head_stride;

  ConstRows tokens(std::size_t group, std::size_t head) const {
    return {data + group * group_stride + head * head_stride, token_stride};
  }
};

/// out = softmax(q·kᵀ)·v for each group and head. Only a block of the logits is ever stored.
struct AttentionProblem {
  std::size_t groups;
  std::size_t heads;
  std::size_t queries;
  std::size_t keys;
  std::size_t key_size;
  std::size_t value_size;
  Heads q;
  Heads k;
  Heads v;
  ConstRows mask;     ///< [groups, keys]; may be absent
  ConstRows dropout;  ///< [keys, queries], factors on the softmax; may be absent
  std::optional<std::size_t> causal_position;
  float* out;  ///< dense [groups, queries, heads, value_size]
};

/// The cotangent of a problem's `out`, and the places for those of its operands, which are dense.
struct AttentionCotangents {
  Heads dout;
  float* dq;
  float* dk;
  float* dv;
};

/// The floats that each thread needs, where `head_size` is the larger of the two.
std::size_t attention_scratch(const Isa& isa, std::size_t keys, std::size_t head_size);

/// `scratch` has a row for each thread.
void attention(const Isa& isa, const AttentionProblem& problem, Rows scratch, Team& team) noexcept;

std::size_t attention_gradient_scratch(const Isa& isa, std::size_t keys, std::size_t head_size);

/// Needs no `out`. One thread takes all of a head's queries, so the sums do not depend on the team.
void attention_gradient(const Isa& isa, const AttentionProblem& problem,
                        const AttentionCotangents& cotangents, Rows scratch, Team& team) noexcept;

}  // namespace motoric::kernels
