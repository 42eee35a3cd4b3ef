#include "graph/primitives/reduce.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "graph/ops.h"

namespace motoric::graph {

namespace {

/// (x − mean)·r, with r = 1 / √(variance + epsilon)
struct Normalised {
  Normalised(std::span<const float> x, double epsilon) : values(x.begin(), x.end()) {
    const auto length = static_cast<double>(x.size());
    const double average = std::accumulate(x.begin(), x.end(), 0.0) / length;
    for (double& value : values) value -= average;
    r = 1 /
        std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0) / length +
                  epsilon);
    for (double& value : values) value *= r;
  }

  std::vector<double> values;
  double r;
};

}  // namespace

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

Values Sum::gradient(const Backward& backward) const {
  return {broadcast_to(expand_dims(backward.dy(), -1), backward.x().shape())};
}

std::vector<Dims> Max::infer(const Values& inputs) const {
  return {without_axis(inputs[0].shape(), -1)};
}

void Max::reference(const Call& call) const {
  const std::size_t length = call.inputs[0]->shape().back();
  for (std::size_t row = 0; row < call.out().size(); ++row) {
    double greatest = call.in(0)[row * length];
    for (const float x : call.in(0).subspan(row * length, length))
      greatest = op_reference(Op::maximum, greatest, x);
    call.out()[row] = static_cast<float>(greatest);
  }
}

// Equals share it.
Values Max::gradient(const Backward& backward) const {
  const Value wins = 1 - greater(expand_dims(backward.y(), -1), backward.x());
  return {wins * expand_dims(backward.dy() / sum(wins, -1), -1)};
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
    const Normalised n(call.in(0).subspan(first, length), epsilon);
    for (std::size_t i = 0; i < length; ++i)
      call.out()[first + i] = activation(n.values[i] * scale[i] + bias[i]);
  }
}

Values LayerNorm::gradient(const Backward& backward) const {
  if (activation.op) return Primitive::gradient(backward);
  const std::shared_ptr<const Primitive> rule = std::make_shared<LayerNormGradient>(epsilon);
  return graph::apply(rule, {backward.x(0), backward.x(1), backward.dy()});
}

std::vector<Dims> LayerNormGradient::infer(const Values& inputs) const {
  return {inputs[0].shape(), inputs[1].shape(), inputs[1].shape()};
}

// With g = dy ⊙ scale:   dx = r·(g − mean(g) − n·mean(g ⊙ n)),   dscale = Σ dy ⊙ n,   dbias = Σ dy
void LayerNormGradient::reference(const Call& call) const {
  const std::span<const float> scale = call.in(1);
  const std::size_t length = scale.size();
  std::vector<double> dscale(length);
  std::vector<double> dbias(length);
  for (std::size_t first = 0; first < call.out().size(); first += length) {
    const auto [n, r] = Normalised(call.in(0).subspan(first, length), epsilon);
    const std::span<const float> dy = call.in(2).subspan(first, length);
    double mean_g = 0;
    double mean_gn = 0;
    for (std::size_t i = 0; i < length; ++i) {
      mean_g += double{dy[i]} * scale[i] / length;
      mean_gn += n[i] * dy[i] * scale[i] / length;
      dscale[i] += dy[i] * n[i];
      dbias[i] += dy[i];
    }
    for (std::size_t i = 0; i < length; ++i) {
      call.out()[first + i] =
          static_cast<float>(r * (double{dy[i]} * scale[i] - mean_g - n[i] * mean_gn));
    }
  }
  std::ranges::copy(dscale, call.out(1).begin());
  std::ranges::copy(dbias, call.out(2).begin());
}

Value sum(const Value& x, int axis) {
  const std::size_t summed = resolve_axis(axis, x.shape());
  if (summed + 1 == x.shape().size()) return apply(Sum(), {x});
  return sum(swap_axes(x, static_cast<int>(summed), static_cast<int>(summed) + 1),
             static_cast<int>(summed) + 1);
}

Value max(const Value& x) { return apply(Max(), {x}); }

Value mean(const Value& x, int axis) {
  return sum(x, axis) / static_cast<double>(x.dim(axis).fixed());
}

Value mean(const Value& x) { return mean(reshape(x, {product(x.shape())}), 0); }

Value sum_to(const Value& x, const Dims& shape) {
  const auto kept = x.shape().end() - static_cast<std::ptrdiff_t>(shape.size());
  Value total = x;
  if (kept != x.shape().begin()) {
    Dims rows(kept, x.shape().end());
    rows.insert(rows.begin(), product({x.shape().begin(), kept}));
    total = sum(reshape(x, rows), 0);
  }
  for (int axis = 0; axis < static_cast<int>(shape.size()); ++axis) {
    if (total.dim(axis) != shape[axis]) total = expand_dims(sum(total, axis), axis);
  }
  return total;
}

Value layer_norm(const Value& x, const Value& scale, const Value& bias, double epsilon) {
  return apply(LayerNorm(epsilon), {x, scale, bias});
}

}  // namespace motoric::graph
