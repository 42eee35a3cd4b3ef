#pragma once

#include "kernels/image.h"

namespace motoric::kernels {

/// A convolution and its two gradients, one tap of the kernel at a time. A tap meets only the
/// pixels that it really multiplies, so no work goes to the padding, which is most of a window on a
/// small image, nor to the gaps that a stride leaves in a gradient.
///
/// All take the images, unpadded, and a plain kernel [taps, channels, outputs].
struct Taps {
  const Isa* isa;
  ImageWindow image;
  std::size_t outputs;
  std::size_t count;  ///< of images

  /// The rows of a product are one pixel of each image, so the next two need many images.
  bool is_worthwhile() const;
  bool is_worthwhile_backwards() const;

  /// In floats, for the whole team.
  std::size_t workspace_size() const;
  /// `product.x` holds the images, and `product.weights` the kernel.
  void convolve(const Product& product, float* workspace, Team& team) const noexcept;
  /// The images' cotangent, from dy [count, positions..., outputs].
  void convolve_back(const float* dy, const float* kernel, float* workspace, float* dx,
                     Team& team) const noexcept;
  /// The kernel's cotangent, windowsᵀ·dy.
  void kernel_gradient(const float* images, const float* dy, float* out, Team& team) const noexcept;
};

}  // namespace motoric::kernels
