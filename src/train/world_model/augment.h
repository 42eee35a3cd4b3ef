#pragma once

#include <cstddef>
#include <span>

#include "core/random.h"

namespace motoric::train::world_model {

/// The draws that change one image. The defaults change nothing.
struct Augmentation {
  /// Along one axis, as parts of the image's side.
  struct Crop {
    double start = 0;
    double length = 1;
  };

  static Augmentation draw(Random& random);
  /// Crops and resizes back, scales the brightness and then the contrast, and blurs.
  void apply(std::span<float> image, std::size_t rows, std::size_t columns) const;

  Crop vertical;
  Crop horizontal;
  double brightness = 1;
  double contrast = 1;
  double blur = 0;  ///< the Gaussian's deviation, in pixels
};

/// Changes RGB [rows, columns, 3], from 0 to 255, as the port of SimDist does.
inline void augment_image(std::span<float> image, std::size_t rows, std::size_t columns,
                          Random& random) {
  Augmentation::draw(random).apply(image, rows, columns);
}

}  // namespace motoric::train::world_model
