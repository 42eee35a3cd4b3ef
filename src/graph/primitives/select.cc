#include "graph/primitives/select.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <tuple>

#include "graph/ops.h"
#include "graph/primitives/matmul.h"

namespace motoric::graph {
namespace {

constexpr std::size_t max_indexed = 1U << 24U;

}  // namespace

std::vector<Dims> Take::infer(const Values& inputs) const {
  const Dims before = without_axis(inputs[1].shape(), -1);
  const auto first = inputs[0].shape().begin();
  require(before.empty() || before == Dims(first, first + axis), inputs,
          "the indices must have one axis, or those before the indexed one too");
  require(inputs[0].shape()[axis].fixed() <= max_indexed, inputs, "the axis is too long to index");
  return {with_axis(inputs[0].shape(), static_cast<int>(axis), inputs[1].dim(-1))};
}

void Take::reference(const Call& call) const {
  const Shape& shape = call.inputs[0]->shape();
  const std::size_t inner = element_count({shape.begin() + axis + 1, shape.end()});
  const std::size_t count = call.inputs[1]->shape().back();
  for (std::size_t i = 0; i < call.out().size(); ++i) {
    const float index = call.in(1)[i / inner % call.in(1).size()];
    call.out()[i] = std::numeric_limits<float>::quiet_NaN();
    if (!is_index(index, shape[axis])) continue;
    const std::size_t row = i / inner / count * shape[axis] + static_cast<std::size_t>(index);
    call.out()[i] = call.in(0)[row * inner + i % inner];
  }
}

Values Take::gradient(const Backward& backward) const {
  const std::size_t length = backward.x().shape()[axis].fixed();
  const Value& indices = backward.x(1);
  if (indices.shape().size() == 1)
    return {apply(TakeGradient(axis, length), {backward.dy(), indices})};
  const Value rows = flatten(expand_dims(backward.dy(), -1), static_cast<int>(axis) + 1);
  return {
      reshape(apply(StackedProducts(), {one_hot(indices, length), rows}), backward.x().shape())};
}

Value one_hot(const Value& indices, std::size_t length) {
  return greater(0.5, abs(expand_dims(indices, -1) - iota(length)));
}

std::vector<Dims> TakeGradient::infer(const Values& inputs) const {
  return {with_axis(inputs[0].shape(), static_cast<int>(axis), length)};
}

void TakeGradient::reference(const Call& call) const {
  const Shape& shape = call.inputs[0]->shape();
  const std::size_t inner = element_count({shape.begin() + axis + 1, shape.end()});
  std::vector<double> dx(call.out().size());
  for (std::size_t i = 0; i < call.in(0).size(); ++i) {
    const auto index = static_cast<std::size_t>(call.in(1)[i / inner % shape[axis]]);
    dx[(i / inner / shape[axis] * length + index) * inner + i % inner] += call.in(0)[i];
  }
  std::ranges::copy(dx, call.out().begin());
}

std::vector<Dims> TopK::infer(const Values& inputs) const {
  const std::size_t length = inputs[0].dim(-1).fixed();
  require(count > 0 && count <= length && length <= max_indexed, inputs,
          "it cannot pick that many");
  return {with_axis(inputs[0].shape(), -1, count)};
}

void TopK::reference(const Call& call) const {
  const std::size_t length = call.inputs[0]->shape().back();
  for (std::size_t row = 0; row < call.out().size() / count; ++row) {
    const std::span<const float> scores = call.in(0).subspan(row * length, length);
    std::vector<std::size_t> order(length);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, std::less(), [&](std::size_t i) {
      return std::isnan(scores[i]) ? std::tuple(0, 0.0F, i) : std::tuple(1, -scores[i], i);
    });
    std::copy_n(order.begin(), count, &call.out()[row * count]);
  }
}

Value take(const Value& x, const Value& indices, int axis) {
  return apply(Take(resolve_axis(axis, x.shape())), {x, indices});
}

Value top_k(const Value& x, std::size_t k) { return apply(TopK(k), {x}); }

}  // namespace motoric::graph
