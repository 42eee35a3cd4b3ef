#pragma once

#include "nn/layers.h"

namespace motoric::nn {

/// [..., heads·size] as [..., heads, size]
Value split_heads(const Value& x, std::size_t heads);

/// softmax(q·kᵀ / √size)·v, on projections [..., tokens, heads·size]; head j owns the j-th slice.
Value attend(const Value& q, const Value& k, const Value& v, std::size_t heads,
             const graph::AttentionMask& mask = {});

/// Flax's multi-head attention of x to `context`, with the weights `query`, `key`, `value` and
/// `out`. Their shapes give the number of heads.
Value multi_head_attention(const Scope& layer, const Value& x, const Value& context,
                           const graph::AttentionMask& mask = {});

}  // namespace motoric::nn
