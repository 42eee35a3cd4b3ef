#pragma once

#include "nn/layers.h"

namespace motoric::nn {

enum class Padding {
  none,
  /// Flax's SAME: ⌈length / stride⌉ positions, with the smaller half of the zeros first.
  same,
  /// PyTorch's usual ⌊size / 2⌋ on both sides, which differs from `same` when there is a stride.
  symmetric,
};

graph::Slide slide(std::size_t length, std::size_t size, std::size_t stride, Padding padding);

/// Convolves an image [..., height, width, channels] with a kernel [rows, columns, channels,
/// outputs], or a signal [..., length, channels] with one [size, channels, outputs].
Value convolve(const Value& x, const Value& kernel, std::size_t stride, Padding padding);

/// The layer's kernel for x, which has `axes` axes between its batch and its channels.
Value read_kernel(const Scope& layer, std::size_t axes, std::size_t channels,
                  std::optional<std::size_t> outputs = {});

/// convolve(x, kernel) + bias
Value conv(const Scope& layer, const Value& x, std::size_t axes, std::size_t stride,
           Padding padding, std::optional<std::size_t> outputs = {});

}  // namespace motoric::nn
