#pragma once

#include "kernels/image.h"

namespace motoric::kernels {

/// A 3×3 convolution of stride 1 by Winograd's F(m×m, 3×3) (Lavin and Gray, arXiv 1509.09308):
///
///     Y = Aᵀ[(G g Gᵀ) ⊙ (Bᵀ d B)]A
///
/// gives an m×m tile of outputs from a patch d with (m + 2)² multiplications for each pair of
/// channels, where the plain way takes 9m². With m = 2 the transforms only add and halve, so it is
/// about as accurate; m = 4 rounds some ten times as much.
struct Winograd {
  const Isa* isa;
  ImageWindow image;
  std::size_t outputs;
  std::size_t m = 2;

  /// Whether it applies, and its transforms are small beside what it saves.
  bool is_worthwhile() const;

  /// The same with the m that takes less time, for a kernel that is packed once.
  Winograd for_constant() const;

  /// For a constant kernel of 3 taps it is F(4, 3), along the one axis.
  bool is_signal() const { return image.down.padded(image.height) == 1; }
  std::size_t patch_rows() const { return is_signal() ? 1 : m + 2; }
  std::size_t points() const { return patch_rows() * (m + 2); }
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
