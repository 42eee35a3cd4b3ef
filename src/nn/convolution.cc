#include "nn/convolution.h"

#include <algorithm>

namespace motoric::nn {

graph::Slide slide(std::size_t length, std::size_t size, std::size_t stride, Padding padding) {
  if (padding == Padding::none) return {size, stride};
  if (padding == Padding::symmetric) return {size, stride, size / 2, size / 2};
  const std::size_t reach = (length - 1) / stride * stride + size;
  const std::size_t zeros = std::max(reach, length) - length;
  return {size, stride, zeros / 2, zeros - zeros / 2};
}

Value convolve(const Value& x, const Value& kernel, std::size_t stride, Padding padding) {
  const auto axes = static_cast<int>(kernel.shape().size()) - 2;
  std::vector<graph::Slide> slides(axes);
  for (int axis = 0; axis < axes; ++axis) {
    slides[axis] = slide(x.dim(axis - axes - 1).fixed(), kernel.dim(axis).fixed(), stride, padding);
  }
  return graph::convolve(x, kernel, std::move(slides));
}

Value read_kernel(const Scope& layer, std::size_t axes, std::size_t channels,
                  std::optional<std::size_t> outputs) {
  Shape shape = (layer / "kernel").shape(axes + 2);
  shape[axes] = channels;
  shape.back() = outputs.value_or(shape.back());
  return (layer / "kernel").read(shape);
}

Value conv(const Scope& layer, const Value& x, std::size_t axes, std::size_t stride,
           Padding padding, std::optional<std::size_t> outputs) {
  const Value y = convolve(x, read_kernel(layer, axes, width(x), outputs), stride, padding);
  return y + (layer / "bias").read({width(y)});
}

}  // namespace motoric::nn
