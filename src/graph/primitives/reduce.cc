#include "graph/primitives/reduce.h"

#include <cmath>
#include <numeric>

#include "graph/ops.h"

namespace motoric::graph {

std::vector<Dims> Sum::infer(const Values& inputs) const {
  return {without_axis(inputs[0].shape(), -1)};
}

void Sum::reference(const Call& call) const {
  const std::size_t length = call.inputs[0]->shape().back();
  for (std::size_t row = 0; row < call.out().size(); ++row) {
    const std::span<const float> x = call.in(0).subspan(row * length, length);
    call.out()[row] = static_cast<float>(std::accumulate(x.begin(), x.end(), 0.0));
  }
}

std::vector<Dims> LayerNorm::infer(const Values& inputs) const {
  const Dims features{inputs[0].dim(-1)};
  require(inputs[1].shape() == features && inputs[2].shape() == features, inputs,
          "it takes [..., N], [N] and [N]");
  return {inputs[0].shape()};
}

void LayerNorm::reference(const Call& call) const {
  const std::span<const float> scale = call.in(1);
  const std::span<const float> bias = call.in(2);
  const std::size_t length = scale.size();
  for (std::size_t first = 0; first < call.out().size(); first += length) {
    const std::span<const float> x = call.in(0).subspan(first, length);
    const double average = std::accumulate(x.begin(), x.end(), 0.0) / length;
    double variance = 0;
    for (const float value : x) variance += (value - average) * (value - average) / length;
    for (std::size_t i = 0; i < length; ++i) {
      call.out()[first + i] =
          activation((x[i] - average) / std::sqrt(variance + epsilon) * scale[i] + bias[i]);
    }
  }
}

Value sum(const Value& x, int axis) {
  const std::size_t summed = resolve_axis(axis, x.shape());
  if (summed + 1 == x.shape().size()) return apply(Sum(), {x});
  return sum(swap_axes(x, static_cast<int>(summed), static_cast<int>(summed) + 1),
             static_cast<int>(summed) + 1);
}

Value mean(const Value& x, int axis) {
  return sum(x, axis) / static_cast<double>(x.dim(axis).fixed());
}

Value layer_norm(const Value& x, const Value& scale, const Value& bias, double epsilon) {
  return apply(LayerNorm(epsilon), {x, scale, bias});
}

}  // namespace motoric::graph
