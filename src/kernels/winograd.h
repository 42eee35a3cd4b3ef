#pragma once

#include "kernels/image.h"

namespace motoric::kernels {

/// A 3×3 convolution of stride 1 by Winograd's F(2×2, 3×3) (Lavin and Gray, arXiv 1509.09308):
///
///     Y = Aᵀ[(G g Gᵀ) ⊙ (Bᵀ d B)]A
///
/// gives a 2×2 tile of outputs from a 4×4 patch d with 16 multiplications for each pair of
/// channels, where the plain way takes 36. The transforms only add and halve, so it is about as
/// accurate.
struct Winograd {
  const Isa* isa;
  ImageWindow image;
  std::size_t outputs;

  /// Whether it applies, and its transforms are small beside what it saves.
  bool is_worthwhile() const;

  std::size_t packed_size() const;
  /// From the kernel [3, 3, channels, outputs].
  void pack(const float* kernel, float* packed) const;
  /// The same for one that changes from call to call. Each thread has channels × outputs floats.
  void pack_with(const float* kernel, float* packed, Rows scratch, Team& team) const noexcept;

  std::size_t scratch_size() const;
  /// `product.x` holds `count` images, unpadded; `scratch` has a row for each thread.
  void convolve(const Product& product, std::size_t count, Rows scratch, Team& team) const noexcept;
};

}  // namespace motoric::kernels
