#include "onnx/expand.h"

#include <limits>
#include <numbers>

#include "graph/gradient.h"
#include "graph/ops.h"
#include "graph/primitives/elementwise.h"
#include "graph/primitives/loop.h"
#include "graph/primitives/reduce.h"
#include "graph/primitives/select.h"

namespace motoric::onnx {
namespace {

using namespace graph;

Value written_gelu(const Value& x) {
  constexpr double root = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  // In the order that runtimes know, and fuse.
  return x * 0.5 * (tanh((x + elementwise(Op::power, {x, scalar(3)}) * 0.044715) * root) + 1);
}

Value written_softmax(const Value& x) {
  const Value powers = exp(x - expand_dims(stop_gradient(max(x)), -1));
  return powers / expand_dims(sum(powers, -1), -1);
}

/// The cotangents of the first `count` inputs of `function`, for the cotangent `dy` of its result.
Values differentiate(Values inputs, std::size_t count, const Value& dy,
                     const std::function<Value(const Values&)>& function) {
  Values sources;  // of their own, since one input may depend on another
  for (Value& input : std::span(inputs).first(count))
    sources.push_back(input = stop_gradient(input));
  return pull_back({function(inputs)}, {dy}, sources);
}

Values expand_elementwise(Op op, const Values& inputs) {
  const Value& x = inputs[0];
  switch (op) {
    case Op::silu: return {x * sigmoid(x)};
    case Op::mish: return {x * tanh(softplus(x))};
    case Op::gelu: return {written_gelu(x)};
    case Op::gelu_gradient:
      return {inputs[1] * differentiate({x}, 1, zeros(x.shape()) + 1,
                                        [](const Values& own) { return written_gelu(own[0]); })[0]};
    // Near zero, the first terms of their series.
    case Op::log1p: return {where(greater(abs(x), 0.01), log(1 + x), x * (1 + x * (x / 3 - 0.5)))};
    case Op::expm1: return {where(greater(abs(x), 0.01), exp(x) - 1, x * (1 + x * (x / 6 + 0.5)))};
    default: return {};
  }
}

Values expand_map(const Map& map, const Values& inputs) {
  Values results = call(map.body, inputs);
  if (!map.skips) return results;
  // For each item, one more than the number of the last wanted one up to it, or zero.
  const Value numbers = iota(inputs[0].dim(0)) + 1;
  const Value is_reached = 1 - greater(numbers, expand_dims(numbers, -1));
  const Value last = max(where(inputs[0], numbers, scalar(0)) * is_reached);
  for (Value& all : results)
    all = take(concatenate({zeros(with_axis(all.shape(), 0, 1)), all}, 0), last, 0);
  return results;
}

Values expand_norm_gradient(double epsilon, const Values& inputs) {
  return differentiate({inputs[0], inputs[1], inputs[1]}, 3, inputs[2], [&](const Values& own) {
    const Value centred = own[0] - expand_dims(mean(own[0], -1), -1);
    return centred / sqrt(expand_dims(mean(square(centred), -1), -1) + epsilon) * own[1] + own[2];
  });
}

}  // namespace

Value expand_attention(const Attention& attention, const Values& inputs,
                       const std::function<Value(const Value&)>& softmax) {
  const auto by_head = [](const Value& x) { return swap_axes(x, 1, 2); };
  const Value hidden = scalar(std::numeric_limits<float>::lowest());
  Value logits = multiply_stacks(by_head(inputs[0]), swap_axes(by_head(inputs[1]), 2, 3));
  if (attention.causal_position) {
    const Value last_seen = iota(logits.dim(2)) + static_cast<double>(*attention.causal_position);
    logits = where(greater(iota(logits.dim(3)), expand_dims(last_seen, -1)), hidden, logits);
  }
  if (attention.has_mask) {
    const Value seen = reshape(inputs[Attention::mask_input], {logits.dim(0), 1, 1, logits.dim(3)});
    logits = where(seen, logits, hidden);
  }
  Value weights = softmax(logits);
  if (attention.has_dropout) weights = weights * swap_axes(inputs[attention.dropout_input()], 0, 1);
  return by_head(multiply_stacks(weights, by_head(inputs[2])));
}

Values expand(const Node& node) {
  const Values& inputs = node.inputs;
  if (const auto* operation = node.as<Elementwise>())
    return expand_elementwise(operation->op, inputs);
  if (const auto* map = node.as<Map>()) return expand_map(*map, inputs);
  if (const auto* norm = node.as<LayerNormGradient>())
    return expand_norm_gradient(norm->epsilon, inputs);
  if (const auto* rule = node.as<AttentionGradient>()) {
    return differentiate(inputs, 3, inputs.back(), [&](const Values& own) {
      return expand_attention(rule->attention, own, written_softmax);
    });
  }
  if (const auto* rule = node.as<TakeGradient>()) {
    const auto axis = static_cast<int>(rule->axis);
    return {swap_axes(matmul(swap_axes(inputs[0], axis, -1), one_hot(inputs[1], rule->length)),
                      axis, -1)};
  }
  return {};
}

}  // namespace motoric::onnx
