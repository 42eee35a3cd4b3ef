#include "graph/primitives/attention.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/error.h"
#include "graph/ops.h"

namespace motoric::graph {
namespace {

/// One query of one head, and the weight that it gives to each key.
class Query {
 public:
  /// `index` counts through groups, tokens and heads.
  Query(const Attention& attention, const Call& call, std::size_t index)
      : heads_(call.inputs[0]->shape()[2]), index_(index) {
    const std::size_t queries = call.inputs[0]->shape()[1];
    const std::size_t keys = call.inputs[1]->shape()[1];
    first_key_ = index / heads_ / queries * keys;
    const std::size_t token = index / heads_ % queries;
    const std::size_t last_seen = attention.causal_position.value_or(keys) + token;
    for (std::size_t key = 0; key < keys; ++key) {
      sees.push_back(key <= last_seen && (!attention.has_mask ||
                                          call.in(Attention::mask_input)[first_key_ + key] != 0));
      factors.push_back(
          attention.has_dropout ? call.in(attention.dropout_input())[key * queries + token] : 1);
      weights.push_back(sees.back() ? dot(*call.inputs[0], *call.inputs[1], key)
                                    : std::numeric_limits<float>::lowest());
    }
    const double greatest = std::ranges::max(weights);
    double total = 0;
    for (double& weight : weights) total += weight = std::exp(weight - greatest);
    for (double& weight : weights) weight /= total;
  }

  /// Where a key's row of this head starts, if such rows have `size` floats.
  std::size_t place_of(std::size_t key, std::size_t size) const {
    return ((first_key_ + key) * heads_ + index_ % heads_) * size;
  }
  /// Of this query's row and a key's.
  double dot(const Array& of_queries, const Array& of_keys, std::size_t key) const {
    const std::size_t size = of_keys.shape()[3];
    const std::span<const float> own = of_queries.floats().subspan(index_ * size, size);
    return std::inner_product(own.begin(), own.end(), &of_keys.floats()[place_of(key, size)], 0.0);
  }

  std::vector<bool> sees;
  std::vector<double> weights;
  std::vector<double> factors;  ///< dropout's

 private:
  std::size_t heads_;
  std::size_t index_;
  std::size_t first_key_;
};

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
  require(!has_mask || inputs[mask_input].shape() == Dims{k[0], k[1]}, inputs,
          "the mask does not fit the keys");
  require(!has_dropout || inputs[dropout_input()].shape() == Dims{k[1], q[1]}, inputs,
          "the dropout does not fit the queries and keys");
  return {with_axis(q, 3, v[3])};
}

void Attention::reference(const Call& call) const {
  const std::size_t size = call.outputs[0].shape()[3];
  for (std::size_t i = 0; i < call.out().size() / size; ++i) {
    const Query query(*this, call, i);
    for (std::size_t d = 0; d < size; ++d) {
      double mixed = 0;
      for (std::size_t key = 0; key < query.weights.size(); ++key)
        mixed +=
            query.weights[key] * query.factors[key] * call.in(2)[query.place_of(key, size) + d];
      call.out()[i * size + d] = static_cast<float>(mixed);
    }
  }
}

Values Attention::gradient(const Backward& backward) const {
  Values inputs = backward.node->inputs;
  inputs.push_back(backward.dy());
  const std::shared_ptr<const Primitive> rule = std::make_shared<AttentionGradient>(*this);
  return graph::apply(rule, std::move(inputs));
}

std::vector<Dims> AttentionGradient::infer(const Values& inputs) const {
  return {inputs[0].shape(), inputs[1].shape(), inputs[2].shape()};
}

// With the weights p and dropout's factors f:   dp = f ⊙ dy·vᵀ,
//   ds = p ⊙ (dp − Σ p ⊙ dp) for the keys that are seen,   dq = ds·k,   dk = dsᵀ·q,
//   dv = (f ⊙ p)ᵀ·dy
void AttentionGradient::reference(const Call& call) const {
  const std::size_t key_size = call.inputs[1]->shape()[3];
  const std::size_t value_size = call.inputs[2]->shape()[3];
  const Array& dy = *call.inputs.back();
  std::vector<double> dq(call.out(0).size());
  std::vector<double> dk(call.out(1).size());
  std::vector<double> dv(call.out(2).size());
  for (std::size_t i = 0; i < dq.size() / key_size; ++i) {
    const Query query(attention, call, i);
    const std::vector<double>& p = query.weights;
    std::vector<double> dp(p.size());
    for (std::size_t key = 0; key < p.size(); ++key)
      dp[key] = query.factors[key] * query.dot(dy, *call.inputs[2], key);
    const double mean = std::inner_product(p.begin(), p.end(), dp.begin(), 0.0);
    for (std::size_t key = 0; key < p.size(); ++key) {
      const double ds = query.sees[key] ? p[key] * (dp[key] - mean) : 0;
      for (std::size_t d = 0; d < key_size; ++d) {
        dq[i * key_size + d] += ds * call.in(1)[query.place_of(key, key_size) + d];
        dk[query.place_of(key, key_size) + d] += ds * call.in(0)[i * key_size + d];
      }
      for (std::size_t d = 0; d < value_size; ++d)
        dv[query.place_of(key, value_size) + d] +=
            p[key] * query.factors[key] * dy.floats()[i * value_size + d];
    }
  }
  std::ranges::copy(dq, call.out(0).begin());
  std::ranges::copy(dk, call.out(1).begin());
  std::ranges::copy(dv, call.out(2).begin());
}

Value attention(const Value& q, const Value& k, const Value& v, const AttentionMask& mask) {
  Values inputs{as_groups(q), as_groups(k), as_groups(v)};
  // Queries that share their keys become one long sequence, which fills the vectors.
  if (k.shape().size() == 3 && !mask.is_causal && !mask.dropout) {
    inputs[0] = reshape(q, {1, inputs[0].dim(0) * q.dim(-3), q.dim(-2), q.dim(-1)});
  }
  if (mask.keys) inputs.push_back(reshape(mask.keys, {inputs[1].dim(0), k.dim(-3)}));
  for (std::size_t i = 1; k.shape().size() == 3 && i < inputs.size(); ++i)
    inputs[i] = broadcast_to(inputs[i], with_axis(inputs[i].shape(), 0, inputs[0].dim(0)));
  Attention primitive;
  if (mask.is_causal) primitive.causal_position = 0;
  primitive.has_mask = static_cast<bool>(mask.keys);
  primitive.has_dropout = static_cast<bool>(mask.dropout);
  if (mask.dropout) inputs.push_back(swap_axes(stop_gradient(mask.dropout), 0, -1));
  return reshape(apply(primitive, inputs), with_axis(q.shape(), -1, v.dim(-1)));
}

}  // namespace motoric::graph
