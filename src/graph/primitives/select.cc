#include "graph/primitives/select.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "graph/ops.h"

namespace motoric::graph {
namespace {

constexpr std::size_t max_indexed = 1U << 24U;

}  // namespace

std::vector<Dims> Take::infer(const Values& inputs) const {
  require(inputs[1].shape().size() == 1, inputs, "the indices must have one axis");
  require(inputs[0].shape()[axis].fixed() <= max_indexed, inputs, "the axis is too long to index");
  return {with_axis(inputs[0].shape(), static_cast<int>(axis), inputs[1].dim(0))};
}

void Take::reference(const Call& call) const {
  const Shape& shape = call.inputs[0]->shape();
  const std::size_t inner = element_count({shape.begin() + axis + 1, shape.end()});
  float* out = call.out().data();
  for (std::size_t first = 0; first < call.in(0).size(); first += shape[axis] * inner) {
    for (const float index : call.in(1)) {
      out = std::copy_n(&call.in(0)[first + static_cast<std::size_t>(index) * inner], inner, out);
    }
  }
}

Values Take::gradient(const Backward& backward) const {
  return {apply(TakeGradient(axis, backward.x().shape()[axis].fixed()),
                {backward.dy(), backward.x(1)})};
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
