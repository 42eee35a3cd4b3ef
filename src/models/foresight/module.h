#pragma once

// The parts of the future correction module. The weights do not record how many heads any has.

#include "nn/layers.h"

namespace motoric::models::foresight {

using graph::Value;
using nn::Scope;

/// A few tokens [batch, M, D] that sum up a policy's hidden states [batch, N, V].
Value reduce_tokens(const Scope& reducer, const Value& hidden, const Value& mask,
                    std::size_t heads);

/// Embeds the committed actions [batch, L, A], whose valid rows come first.
Value encode_actions(const Scope& encoder, const Value& actions, const Value& mask,
                     std::size_t heads);
Value encode_proprio(const Scope& encoder, const Value& proprio);
/// Embeds the delay [batch], in control steps.
Value encode_delay(const Scope& encoder, const Value& delay);

/// What the mean and the log variance of the future tokens are read from, given the embeddings g.
Value advance_tokens(const Scope& head, const Value& tokens, const Value& g, std::size_t heads);

}  // namespace motoric::models::foresight
