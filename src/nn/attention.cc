#include "nn/attention.h"

#include <cmath>

#include "nn/training.h"

namespace motoric::nn {

Value split_heads(const Value& x, std::size_t heads) {
  graph::Dims shape = with_axis(x.shape(), -1, heads);
  shape.emplace_back(width(x) / heads);
  return reshape(x, shape);
}

Value attend(const Value& q, const Value& k, const Value& v, std::size_t heads,
             const graph::AttentionMask& mask) {
  const Value scaled = q * std::sqrt(static_cast<double>(heads) / static_cast<double>(width(q)));
  return flatten(
      attention(split_heads(scaled, heads), split_heads(k, heads), split_heads(v, heads), mask),
      -2);
}

Value multi_head_attention(const Scope& layer, const Value& x, const Value& context,
                           const graph::AttentionMask& mask) {
  const Shape& query = (layer / "query" / "kernel").shape(3);
  const std::size_t heads = query[1];
  const std::size_t size = query[2];
  const auto project = [&](std::string_view name, const Value& from) {
    const Value kernel = (layer / name / "kernel").read({width(from), heads, size});
    return matmul(from, flatten(kernel, 1)) +
           flatten((layer / name / "bias").read({heads, size}), 0);
  };
  graph::AttentionMask thinned = mask;
  if (const Training* training = layer.training();
      training != nullptr && training->attention_dropout)
    thinned.dropout = training->attention_dropout({x.dim(-2), context.dim(-2)});
  const Value mixed = attend(project("query", x), project("key", context),
                             project("value", context), heads, thinned);

  const Value kernel = (layer / "out" / "kernel").read({heads, size, width(x)});
  return matmul(mixed, reshape(kernel, {heads * size, width(x)})) +
         (layer / "out" / "bias").read({width(x)});
}

}  // namespace motoric::nn
