#include "models/pi05/siglip.h"

#include <cmath>

#include "nn/attention.h"

namespace motoric::models::pi05 {

using namespace graph;
using namespace nn;

namespace {

constexpr double siglip_epsilon = 1e-6;

std::size_t patch_side(const Scope& encoder) {
  return (encoder / "embedding" / "kernel").shape(4)[0];
}

Value embed_patches(const Scope& encoder, const Value& x) {
  const Dim& views = x.dim(0);
  const std::size_t patch = patch_side(encoder);
  const std::size_t across = x.dim(1).fixed() / patch;
  const Value cut = swap_axes(reshape(x, {views, across, patch, across, patch * 3}), 2, 3);
  const Value patches = reshape(cut, {views, across * across, patch * patch * 3});

  const Value bias = (encoder / "embedding" / "bias").read_any(1);
  const Value kernel = (encoder / "embedding" / "kernel").read({patch, patch, 3, width(bias)});
  return matmul(patches, reshape(kernel, {width(patches), width(bias)})) + bias +
         (encoder / "pos_embedding").read({1, across * across, width(bias)});
}

// x ← x + Attn(norm(x)),   x ← x + W₁ gelu(W₀ norm(x))
Value encoder_block(const Scope& block, Value x) {
  const Value y = layer_norm(block / "LayerNorm_0", x, siglip_epsilon);
  x = x + multi_head_attention(block / "MultiHeadDotProductAttention_0", y, y);
  const Scope mlp = block / "MlpBlock_0";
  const Value z = layer_norm(block / "LayerNorm_1", x, siglip_epsilon);
  return x + dense(mlp / "Dense_1", gelu(dense(mlp / "Dense_0", z)), width(x));
}

}  // namespace

std::size_t image_side(const Scope& encoder) {
  const std::size_t positions = (encoder / "pos_embedding").shape(3)[1];
  const auto across = static_cast<std::size_t>(std::lround(std::sqrt(positions)));
  if (across * across != positions) {
    (encoder / "pos_embedding")
        .refuse(fmt::format("has {} positions, which no square image has", positions));
  }
  return across * patch_side(encoder);
}

Value encode_views(const Scope& encoder, const Value& pixels, std::size_t size) {
  const Scope blocks = encoder / "Transformer" / "encoderblock";
  const std::size_t depth = (blocks / "LayerNorm_0" / "scale").shape(2)[0];
  Value x = embed_patches(encoder, pixels / 255 * 2 - 1);
  for (std::size_t i = 0; i < depth; ++i) x = encoder_block(blocks.part(i, depth), x);
  x = layer_norm(encoder / "Transformer" / "encoder_norm", x, siglip_epsilon);
  return dense(encoder / "head", x, size);
}

}  // namespace motoric::models::pi05
