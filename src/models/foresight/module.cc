#include "models/foresight/module.h"

#include <cmath>

#include "nn/attention.h"

namespace motoric::models::foresight {
namespace {

using namespace graph;
using namespace nn;

Value norm(const Scope& layer, const Value& x) { return layer_norm(layer, x, 1e-6); }

Value feed_forward(const Scope& block, const Value& x) {
  return dense(block / "ff2", silu(dense(block / "ff1", x)), width(x));
}

Value two_layers(const Scope& encoder, const Value& x) {
  return dense(encoder / "fc2", silu(dense(encoder / "fc1", x)));
}

// y = norm1(x),   x ← x + MHA(y, y),   x ← x + FF(norm2(x))
Value block(const Scope& layer, Value x, std::size_t heads, const Value& mask = {}) {
  const Value y = norm(layer / "norm1", x);
  const auto project = [&](std::string_view name, const Value& from) {
    return dense(layer / "attn" / name, from, width(x));
  };
  x = x + project("w_o", attend(project("w_q", y), project("w_k", y), project("w_v", y), heads,
                                {.keys = mask}));
  return x + feed_forward(layer, norm(layer / "norm2", x));
}

/// Head j's slice of the last axis.
Value of_head(const Value& x, std::size_t j, std::size_t heads) {
  const std::size_t size = width(x) / heads;
  return slice(x, -1, j * size, (j + 1) * size);
}

// x = m ⊙ in_norm(silu(in_proj(a))),   x = m ⊙ Block(x, m),   e = out_proj([x[n − 1], Σx / n])
// where n = max(Σm, 1).
Value encode_actions(const Scope& encoder, const Value& actions, const Value& mask,
                     std::size_t heads) {
  const auto masked = [&](const Value& x) { return where(expand_dims(mask, -1), x, scalar(0)); };
  const Value embedded =
      masked(norm(encoder / "in_norm", silu(dense(encoder / "in_proj", actions))));
  const Value x = masked(block(encoder / "block", embedded, heads, mask));

  const Value n = expand_dims(maximum(sum(where(mask, scalar(1), scalar(0)), -1), 1), -1);
  const Value is_not_last = expand_dims(iota(actions.dim(1)) - (n - 1), -1);
  const Value last = sum(where(is_not_last, scalar(0), x), 1);
  return dense(encoder / "out_proj", concatenate({last, sum(x, 1) / n}, -1));
}

// The features of t = max(Δ, 0) are [t, ln(1 + t), t², sin ωt, cos ωt], with ωᵢ = 2π / 10^(6i/7 −
// 3). The angles reach 6·10⁴, so how the original rounds ω to float32 is part of the function.
Value encode_delay(const Scope& encoder, const Value& delay) {
  const Value frequencies =
      constant({8}, {0x1.88b2f6p+12F, 0x1.b485dap+9F, 0x1.e53cbap+6F, 0x1.0db1ap+4F, 0x1.2bca7p+1F,
                     0x1.4d3f12p-2F, 0x1.726f68p-5F, 0x1.9bc65ap-8F});
  const Value t = expand_dims(maximum(delay, 0), -1);
  const Value angles = t * frequencies;
  return two_layers(encoder, concatenate({t, log1p(t), t * t, sin(angles), cos(angles)}, -1));
}

// [γ, β] = film(g),   x = γ ⊙ (tokens + u_proj(g)) + β,   then two blocks
Value advance_tokens(const Scope& head, const Value& tokens, const Value& g, std::size_t heads) {
  const std::size_t size = width(tokens);
  const Value film = expand_dims(dense(head / "film", g, 2 * size), 1);
  const Value u = expand_dims(dense(head / "u_proj", g, size), 1);
  const Value x = slice(film, -1, 0, size) * (tokens + u) + slice(film, -1, size, 2 * size);
  return block(head / "block1", block(head / "block0", x, heads), heads);
}

}  // namespace

// z = kv_proj(hidden),   x = norm(MHA(queries, z)),   tokens = x + FF(x)
//
// As written, all N rows pass through three large projections. But the queries are constants, so
//  - a logit q·w_k(kv_proj(h)) is h·(W_kv W_k q), plus a term that is the same for every key and so
//    leaves the softmax unchanged, and
//  - a softmax's weights add up to one, so the rows can be mixed first and projected afterwards.
// One attention over the bare rows, with a query for each head and token, then does nearly all.
Value reduce_tokens(const Scope& reducer, const Value& hidden, const Value& mask,
                    std::size_t heads) {
  const Scope attn = reducer / "attn";
  const Scope kv_proj = reducer / "kv_proj";
  const Value queries = (reducer / "queries").read_any(2);
  const std::size_t tokens = queries.dim(0).fixed();
  const std::size_t size = width(queries);
  const Dim& batch = hidden.dim(0);

  const Value q = dense(attn / "w_q", queries, size) *
                  std::sqrt(static_cast<double>(heads) / static_cast<double>(size));
  const Value w_k = (attn / "w_k" / "kernel").read({size, size});
  (attn / "w_k" / "bias").read({size});
  Values columns;
  for (std::size_t j = 0; j < heads; ++j) {
    columns.push_back(matmul(of_head(w_k, j, heads), swap_axes(of_head(q, j, heads), 0, 1)));
  }
  Value probes = concatenate(columns, 1);  // [D, heads·M]
  if (kv_proj.exists()) probes = matmul((kv_proj / "kernel").read({width(hidden), size}), probes);

  const Value rows = expand_dims(hidden, 2);
  const Value all_probes = broadcast_to(expand_dims(swap_axes(probes, 0, 1), 1),
                                        {batch, heads * tokens, 1, width(hidden)});
  const Value mixed = squeeze(attention(all_probes, rows, rows, {.keys = mask}), 2);

  const Value w_v = (attn / "w_v" / "kernel").read({size, size});
  const Value b_v = (attn / "w_v" / "bias").read({size});
  Values values;
  for (std::size_t j = 0; j < heads; ++j) {
    Value z = slice(mixed, 1, j * tokens, (j + 1) * tokens);
    if (kv_proj.exists()) z = dense(kv_proj, z, size);
    values.push_back(matmul(z, of_head(w_v, j, heads)) + of_head(b_v, j, heads));
  }
  const Value x = norm(reducer / "norm", dense(attn / "w_o", concatenate(values, -1), size));
  return x + feed_forward(reducer, x);
}

// g = [actions, state, delay],   μ = mean_head(x),   s = clip(logvar_head(x)),   κ = −mean s
Prediction predict_tokens(const Scope& module, const Value& tokens, const Meanwhile& meanwhile,
                          const PredictorSettings& settings) {
  const Value g = concatenate({encode_actions(module / "action_encoder", meanwhile.actions,
                                              meanwhile.mask, settings.action_heads),
                               two_layers(module / "proprio_encoder", meanwhile.proprio),
                               encode_delay(module / "time_encoder", meanwhile.delay)},
                              -1);
  const Value x = advance_tokens(module / "future_head", tokens, g, settings.future_heads);
  const Value s = read_log_variance(module, x, settings);
  return {x, dense(module / "future_head" / "mean_head", x, width(x)), s,
          0 - mean(flatten(s, 1), -1)};
}

Value read_log_variance(const Scope& module, const Value& features,
                        const PredictorSettings& settings) {
  return clip(dense(module / "future_head" / "logvar_head", features, width(features)),
              settings.log_var_min, settings.log_var_max);
}

}  // namespace motoric::models::foresight
