#pragma once

#include "kernels/image.h"

namespace motoric::kernels {

/// A convolution of signals with 3 taps and stride 1, and its kernel's gradient, by Winograd's
/// F(4, 3) (Lavin and Gray, arXiv 1509.09308):
///
///     y = Aᵀ[(G g) ⊙ (Bᵀ d)],   dg = Gᵀ[(A dy) ⊙ (Bᵀ d)]
///
/// Four outputs come from six pixels d with 6 multiplications for each pair of channels, where the
/// plain way takes 12. It rounds a few times worse, and is for a kernel that changes from call to
/// call.
struct SignalWinograd {
  const Isa* isa;
  ImageWindow image;  ///< of one line
  std::size_t outputs;
  std::size_t count;  ///< of signals

  /// Whether it applies, and its transforms are small beside what it saves.
  bool is_worthwhile() const;

  /// In floats, for the whole team.
  std::size_t workspace_size() const;
  /// `product.x` holds the signals, unpadded, and `product.weights` the kernel [3, channels,
  /// outputs].
  void convolve(const Product& product, float* workspace, Team& team) const noexcept;
  void kernel_gradient(const float* signals, const float* dy, float* workspace, float* out,
                       Team& team) const noexcept;
};

}  // namespace motoric::kernels
