#include "graph/primitives/attention.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/error.h"
#include "graph/ops.h"

namespace motoric::graph {
namespace {

std::span<const float> head_of(const Array& x, std::size_t group, std::size_t token,
                               std::size_t head) {
  const Shape& shape = x.shape();
  return x.floats().subspan(((group * shape[1] + token) * shape[2] + head) * shape[3], shape[3]);
}

void softmax(std::vector<double>& logits) {
  const double greatest = std::ranges::max(logits);
  double total = 0;
  for (double& logit : logits) total += logit = std::exp(logit - greatest);
  for (double& weight : logits) weight /= total;
}

/// The leading axes of [..., tokens, heads, size] as one.
Value as_groups(const Value& x) {
  const Dims& shape = x.shape();
  if (shape.size() < 3) fail("attention: {} is not [..., tokens, heads, size]", format_dims(shape));
  return reshape(x, {product({shape.begin(), shape.end() - 3}), x.dim(-3), x.dim(-2), x.dim(-1)});
}

}  // namespace

std::vector<Dims> Attention::infer(const Values& inputs) const {
  const Dims& q = inputs[0].shape();
  const Dims& k = inputs[1].shape();
  const Dims& v = inputs[2].shape();
  require(with_axis(q, 1, k[1]) == k && with_axis(v, 3, k[3]) == k, inputs,
          "the groups, heads or sizes differ");
  require(inputs.size() == 3 || inputs[3].shape() == Dims{k[0], k[1]}, inputs,
          "the mask does not fit the keys");
  return {with_axis(q, 3, v[3])};
}

void Attention::reference(const Call& call) const {
  const Shape& shape = call.outputs[0].shape();
  const std::size_t keys = call.inputs[1]->shape()[1];
  for (std::size_t i = 0; i < call.out().size() / shape[3]; ++i) {
    const std::size_t head = i % shape[2];
    const std::size_t query = i / shape[2] % shape[1];
    const std::size_t group = i / shape[2] / shape[1];

    const std::span<const float> q = head_of(*call.inputs[0], group, query, head);
    std::vector<double> weights(keys, std::numeric_limits<float>::lowest());
    for (std::size_t key = 0; key < keys; ++key) {
      if (call.inputs.size() > 3 && call.in(3)[group * keys + key] == 0) continue;
      if (causal_position && key > *causal_position + query) continue;
      weights[key] = std::inner_product(q.begin(), q.end(),
                                        head_of(*call.inputs[1], group, key, head).begin(), 0.0);
    }
    softmax(weights);
    for (std::size_t d = 0; d < shape[3]; ++d) {
      double mixed = 0;
      for (std::size_t key = 0; key < keys; ++key)
        mixed += weights[key] * head_of(*call.inputs[2], group, key, head)[d];
      call.out()[i * shape[3] + d] = static_cast<float>(mixed);
    }
  }
}

Value attention(const Value& q, const Value& k, const Value& v, const AttentionMask& mask) {
  Values inputs{as_groups(q), as_groups(k), as_groups(v)};
  // Queries that share their keys become one long sequence, which fills the vectors.
  if (k.shape().size() == 3 && !mask.is_causal) {
    inputs[0] = reshape(q, {1, inputs[0].dim(0) * q.dim(-3), q.dim(-2), q.dim(-1)});
  }
  if (mask.keys) inputs.push_back(reshape(mask.keys, {inputs[1].dim(0), k.dim(-3)}));
  Attention primitive;
  if (mask.is_causal) primitive.causal_position = 0;
  return reshape(apply(primitive, inputs), with_axis(q.shape(), -1, v.dim(-1)));
}

}  // namespace motoric::graph
