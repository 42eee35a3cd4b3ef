#include "graph/layout.h"

#include "core/error.h"

namespace motoric::graph {

Layout Layout::dense(const Dims& shape) {
  Layout layout{shape, Dims(shape.size())};
  for (std::size_t axis = shape.size(); axis-- > 1;) {
    layout.strides[axis - 1] = layout.strides[axis] * shape[axis];
  }
  return layout;
}

bool Layout::is_dense() const { return merged().strides == Dims{Dim(1)}; }

Layout Layout::merged() const {
  Layout result{.offset = offset};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    if (!result.shape.empty() && result.strides.back() == strides[axis] * shape[axis]) {
      result.shape.back() = result.shape.back() * shape[axis];
      result.strides.back() = strides[axis];
    } else {
      result.shape.push_back(shape[axis]);
      result.strides.push_back(strides[axis]);
    }
  }
  if (result.shape.empty()) result.shape = result.strides = Dims{Dim(1)};
  if (result.shape.size() > kernels::max_rank) {
    fail("a view of shape {} has more than {} axes", format_dims(shape), kernels::max_rank);
  }
  return result;
}

// From the back, each new axis takes a factor of the innermost merged axis that has any left.
std::optional<Layout> Layout::reshaped(const Dims& to) const {
  Layout left = merged();
  Layout result{to, Dims(to.size()), offset};
  for (std::size_t axis = to.size(); axis-- > 0;) {
    if (left.shape.back() == 1 && left.shape.size() > 1) {
      left.shape.pop_back();
      left.strides.pop_back();
    }
    const std::optional<Dim> rest = left.shape.back().divided_by(to[axis]);
    if (!rest) return std::nullopt;
    result.strides[axis] = left.strides.back();
    left.shape.back() = *rest;
    left.strides.back() = left.strides.back() * to[axis];
  }
  return result;
}

Layout Layout::broadcast(const Dims& to) const {
  Layout result{to, Dims(to.size(), 0), offset};
  const std::size_t added = to.size() - shape.size();
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == to[added + axis]) result.strides[added + axis] = strides[axis];
  }
  return result;
}

const float* Layout::first(const float* buffer, const Sizes& sizes) const noexcept {
  for (const Dim& term : offset) buffer += term(sizes);
  return buffer;
}

kernels::Strided Layout::locate(const float* buffer, const Sizes& sizes) const noexcept {
  kernels::Strided array;
  array.data = first(buffer, sizes);
  array.rank = shape.size();
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    array.sizes[axis] = shape[axis](sizes);
    array.strides[axis] = strides[axis](sizes);
  }
  return array;
}

}  // namespace motoric::graph
