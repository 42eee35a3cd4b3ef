// A LoRA fine-tune's factors are applied beside the weight, as x·w + (x·a)·b. Merged into it, they
// would be rounded away in bfloat16, or double its size.

#include "models/pi05/gemma.h"

#include <cmath>

#include "nn/attention.h"

namespace motoric::models::pi05 {

using namespace graph;
using namespace nn;

namespace {

// (x₁, x₂) → (x₁ cos θ − x₂ sin θ, x₂ cos θ + x₁ sin θ) for the two halves of each head, with
// θᵢ = position / 10000^(2i / size)
Value rotate(const Value& x, const Value& positions) {
  const std::size_t half = width(x) / 2;
  const Value periods = tabulate(half, [&](std::size_t i) {
    return std::pow(10'000, static_cast<double>(i) / static_cast<double>(half));
  });
  const Value angles = expand_dims(expand_dims(positions, -1), -1) / periods;
  const Value cosine = cos(angles);
  const Value sine = sin(angles);
  const Value x1 = slice(x, -1, 0, half);
  const Value x2 = slice(x, -1, half, 2 * half);
  return concatenate({x1 * cosine - x2 * sine, x2 * cosine + x1 * sine}, -1);
}

/// [heads, rows, size] as [rows, heads·size]
Value side_by_side(const Value& matrices) { return flatten(swap_axes(matrices, 0, 1), 1); }

/// [heads, rows, size] as [heads·rows, heads·size], with zeros beside the blocks
Value block_diagonal(const Value& matrices) {
  const Dim& heads = matrices.dim(0);
  const Value differs = reshape(iota(heads), {heads, 1, 1, 1}) - reshape(iota(heads), {heads, 1});
  return reshape(where(differs, scalar(0), expand_dims(matrices, 2)),
                 {heads * matrices.dim(1), heads * matrices.dim(2)});
}

/// x·w, for the matrix `name` of a feed-forward block.
Value mlp_product(const Scope& mlp, const std::string& name, const Value& x, std::size_t outputs) {
  Value base = matmul(x, (mlp / name).read({width(x), outputs}));
  const Scope a = mlp / (name + "_lora_a");
  const Scope b = mlp / (name + "_lora_b");
  if (!a.exists() && !b.exists()) return base;
  const std::size_t rank = a.shape(2)[1];
  return base + matmul(matmul(x, a.read({width(x), rank})), b.read({rank, outputs}));
}

bool has_lora(const Scope& einsum) { return einsum.has("lora_a") || einsum.has("lora_b"); }

}  // namespace

KeysAndValues joined(const KeysAndValues& first, const KeysAndValues& second) {
  return {concatenate({first.k, second.k}, -3), concatenate({first.v, second.v}, -3)};
}

// r = x / √(mean x² + ε);   plain: r ⊙ (1 + scale);   adaptive, with [a, b, gate]: r ⊙ (1 + a) + b
Normed rms_norm(const Scope& norm, const Value& x, const Value& modulation) {
  const std::size_t size = width(x);
  const Value mean_square = expand_dims(mean(square(x), -1), -1);
  // A square that overflowed must give NaN, and not a plausible row of zeros.
  const Value r = x * ((1 + 0 * mean_square) / sqrt(mean_square + 1e-6));
  if (!modulation) return {r * (1 + (norm / "scale").read({size}))};
  const auto third = [&](std::size_t i) { return slice(modulation, -1, i * size, (i + 1) * size); };
  return {r * (1 + third(0)) + third(1), third(2)};
}

Value repeat_each(const Value& x, std::size_t times, int axis) {
  const int after = static_cast<int>(resolve_axis(axis, x.shape())) + 1;
  const Value beside = expand_dims(x, after);
  return reshape(broadcast_to(beside, with_axis(beside.shape(), after, times)),
                 with_axis(x.shape(), axis, x.dim(axis) * times));
}

Value positions_of(const Value& valid) {
  const Value rows = iota(valid.dim(-1));
  return matmul(valid, 1 - greater(expand_dims(rows, 1), rows)) - 1;
}

// The heads that share a key head become further rows of one, which also fills the vectors.
Value grouped_attention(const Value& q, const KeysAndValues& context, const Value& seen) {
  const Dim& rows = q.dim(-3);
  const Dim& size = q.dim(-1);
  const Dim& key_heads = context.k.dim(-2);
  const std::size_t group = q.dim(-2).fixed() / key_heads.fixed();
  const auto shaped = [&](Dims last) {
    last.insert(last.begin(), q.shape().begin(), q.shape().end() - 3);
    return last;
  };
  const Value by_group = swap_axes(reshape(q, shaped({rows, key_heads, group, size})), -3, -2);
  const Value attended = attention(reshape(by_group, shaped({rows * group, key_heads, size})),
                                   context.k, context.v, {.keys = seen});
  return reshape(swap_axes(reshape(attended, by_group.shape()), -3, -2), q.shape());
}

Gemma::Gemma(Scope llm, std::string suffix)
    : llm_(std::move(llm)),
      suffix_(std::move(suffix)),
      has_joint_qkv_((layers() / "attn").has("qkv_einsum" + suffix_)) {
  const Scope out = layers() / "attn" / ("attn_vec_einsum" + suffix_) / "w";
  const Scope keys = layers() / "attn" / ("kv_einsum" + suffix_) / "w";
  const Shape shape = out.shape(4);
  sizes_ = {.depth = shape[0],
            .heads = shape[1],
            .key_heads = has_joint_qkv_ ? shape[1] : keys.shape(5)[2],
            .head_size = shape[2]};
  row_size_ = shape[3];
  if (sizes_.heads % sizes_.key_heads != 0) {
    keys.refuse(fmt::format("has {} heads, which the {} query heads cannot share evenly",
                            sizes_.key_heads, sizes_.heads));
  }
  if (sizes_.head_size % 2 != 0) out.refuse("has heads of an odd size, which cannot be rotated");
}

Scope Gemma::attention_norm(std::size_t layer) const {
  return layers().part(layer, sizes_.depth) / ("pre_attention_norm" + suffix_);
}

Scope Gemma::mlp_norm(std::size_t layer) const {
  return layers().part(layer, sizes_.depth) / ("pre_ffw_norm" + suffix_);
}

Scope Gemma::einsum(std::size_t layer, const std::string& name) const {
  return layers().part(layer, sizes_.depth) / "attn" / (name + "_einsum" + suffix_);
}

Value Gemma::project(std::size_t layer, std::size_t which, const Value& y) const {
  const Scope weights = has_joint_qkv_ ? einsum(layer, "qkv").part(which, 3)
                        : which == 0   ? einsum(layer, "q")
                                       : einsum(layer, "kv").part(which - 1, 2);
  const std::size_t heads = which == 0 ? sizes_.heads : sizes_.key_heads;
  Value all = matmul(y, side_by_side((weights / "w").read({heads, row_size_, sizes_.head_size})));
  if (has_lora(weights)) {
    const std::size_t rank = (weights / "lora_a").shape(3)[2];
    const Value a = (weights / "lora_a").read({heads, row_size_, rank});
    const Value b = (weights / "lora_b").read({heads, rank, sizes_.head_size});
    all = all + matmul(matmul(y, side_by_side(a)), block_diagonal(b));
  }
  return split_heads(all, heads);
}

Value Gemma::embed(const Value& tokens) const {
  const Scope table = llm_ / "embedder" / "input_embedding";
  Dims shape = tokens.shape();
  shape.emplace_back(row_size_);
  return reshape(take(table.read({table.shape(2)[0], row_size_}), flatten(tokens, 0), 0), shape) *
         std::sqrt(row_size_);
}

Value Gemma::queries(std::size_t layer, const Value& y, const Value& positions) const {
  return rotate(project(layer, 0, y), positions) * (1 / std::sqrt(sizes_.head_size));
}

KeysAndValues Gemma::keys_and_values(std::size_t layer, const Value& y,
                                     const Value& positions) const {
  return {rotate(project(layer, 1, y), positions), project(layer, 2, y)};
}

Value Gemma::mean_value(const Value& v) const {
  return expand_dims(repeat_each(mean(v, -3), sizes_.heads / sizes_.key_heads, -2), -3);
}

Value Gemma::join_heads(std::size_t layer, const Value& attended) const {
  const Scope weights = einsum(layer, "attn_vec");
  const Value x = flatten(attended, -2);
  const auto stacked = [&](std::string_view name, std::size_t outputs) {
    return reshape((weights / name).read({sizes_.heads, sizes_.head_size, outputs}),
                   {width(x), outputs});
  };
  Value base = matmul(x, stacked("w", row_size_));
  if (!has_lora(weights)) return base;
  // The original's first product sums over the heads, so each head's b sees all of them.
  const std::size_t rank = (weights / "lora_a").shape(3)[2];
  const Value b = sum((weights / "lora_b").read({sizes_.heads, rank, row_size_}), 0);
  return base + matmul(matmul(x, stacked("lora_a", rank)), b);
}

// (gelu(y·W_gate) ⊙ y·W_up)·W_linear
Value Gemma::mlp(std::size_t layer, const Value& y) const {
  const Scope block = layers().part(layer, sizes_.depth) / ("mlp" + suffix_);
  const std::size_t hidden = (block / "linear").shape(2)[0];
  const Value gate = mlp_product(block.part(0, 2), "gating_einsum", y, hidden);
  const Value up = mlp_product(block.part(1, 2), "gating_einsum", y, hidden);
  return mlp_product(block, "linear", gelu(gate) * up, row_size_);
}

}  // namespace motoric::models::pi05
