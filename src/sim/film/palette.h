#pragma once

#include <vector>

#include "sim/film/encoder.h"

namespace motoric::sim {

struct IndexedPixels {
  std::vector<Rgb> palette;
  std::vector<std::uint8_t> indices;
};

/// Chooses at most `colours` colours, up to 256, by splitting again and again the set of pixels
/// with the largest squared error. giflib's own quantiser keeps 5 bits of a channel, which bands.
IndexedPixels quantise(std::span<const Rgb> pixels, std::size_t colours);

}  // namespace motoric::sim
