#pragma once

#include "kernels/image.h"

namespace motoric::kernels {

/// Turns the x of a product into the words that its format multiplies. A row counts as an image of
/// one pixel. For whole numbers each image has a scale of its own, so that no row of a batch
/// affects another, and a NaN or an infinity makes that scale NaN.
struct Narrowing {
  const Isa* isa;
  Format format;
  ImageWindow image;

  /// The same images, with words for channels.
  ImageWindow in_words() const;
  /// From one padded image to the next. Its last two floats are the scale and the zero.
  std::size_t stride() const;

  void run(ConstRows images, std::size_t count, float* narrowed, Team& team) const noexcept;
};

}  // namespace motoric::kernels
