#pragma once

#include "kernels/image.h"

namespace motoric::kernels {

/// The cotangent of a convolution's kernel, windowsᵀ·dy, by the matrix product.
///
/// The images are taken a few at a time, so that their copies stay in cache. Each of their lines is
/// turned into a plane [window's width × channels, images × positions across]. All the kernel's
/// rows read those same planes, as segments that lie a stride's worth of lines apart.
class KernelGradient {
 public:
  KernelGradient(const Isa& isa, const ImageWindow& image, std::size_t outputs);

  /// In floats, for the whole team.
  std::size_t workspace_size() const;
  /// From `count` images, unpadded, and dy [count, positions..., outputs].
  void run(const float* images, const float* dy, std::size_t count, float* workspace, float* out,
           Team& team) const noexcept;

 private:
  /// out = addend + the part of at most `group_` images
  void add_group(const float* images, const float* dy, std::size_t count, float* workspace,
                 const float* addend, float* out, Team& team) const noexcept;

  const Isa* isa_;
  ImageWindow image_;
  std::size_t outputs_;
  std::size_t lines_;       ///< of windows, in an image
  std::size_t per_line_;    ///< windows
  std::size_t group_;       ///< images at a time
  std::size_t plane_rows_;  ///< the floats in one line of a window
  std::size_t row_stride_;  ///< in a plane
  // The sizes of the workspace's parts, in order.
  std::size_t kernel_size_;
  std::size_t padded_size_;
  std::size_t planes_size_;
  std::size_t reordered_size_;
};

}  // namespace motoric::kernels
