#include "openpi/resize.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>

#include "core/error.h"

namespace motoric::openpi {
namespace {

constexpr std::size_t channels = 3;
constexpr int fraction_bits = 22;

/// The weights, in fixed point, of the consecutive pixels that make one.
struct Taps {
  std::size_t first;
  std::vector<std::int32_t> weights;
};

/// A triangle around the centre of pixel i of `to`, as wide as two of the larger pixels.
Taps find_taps(std::size_t i, std::size_t from, std::size_t to) {
  const double scale = static_cast<double>(from) / static_cast<double>(to);
  const double reach = std::max(scale, 1.0);
  const double centre = (static_cast<double>(i) + 0.5) * scale;
  const auto first = static_cast<std::size_t>(std::max(0.0, centre - reach + 0.5));
  const std::size_t end =
      std::min(from, static_cast<std::size_t>(std::floor(centre + reach + 0.5)));

  std::vector<double> heights;
  for (std::size_t j = first; j < end; ++j) {
    const double distance = (static_cast<double>(j) - centre + 0.5) * (1 / reach);
    heights.push_back(std::max(0.0, 1 - std::abs(distance)));
  }
  const double total = std::accumulate(heights.begin(), heights.end(), 0.0);
  Taps taps{first, std::vector<std::int32_t>(heights.size())};
  std::ranges::transform(heights, taps.weights.begin(), [&](double height) {
    return static_cast<std::int32_t>(std::floor(std::ldexp(height / total, fraction_bits) + 0.5));
  });
  return taps;
}

/// Takes the middle axis of [outer, from, inner] to the length `to`.
std::vector<std::uint8_t> resample(std::span<const std::uint8_t> pixels, std::size_t from,
                                   std::size_t to, std::size_t inner) {
  const std::size_t outer = pixels.size() / from / inner;
  std::vector<std::uint8_t> result(outer * to * inner);
  for (std::size_t i = 0; i < to; ++i) {
    const auto [first, weights] = find_taps(i, from, to);
    for (std::size_t line = 0; line < outer; ++line) {
      const std::uint8_t* const source = &pixels[(line * from + first) * inner];
      for (std::size_t k = 0; k < inner; ++k) {
        std::int64_t sum = 1 << (fraction_bits - 1);
        for (std::size_t j = 0; j < weights.size(); ++j)
          sum += std::int64_t{weights[j]} * source[j * inner + k];
        result[(line * to + i) * inner + k] =
            static_cast<std::uint8_t>(std::min<std::int64_t>(sum >> fraction_bits, 255));
      }
    }
  }
  return result;
}

}  // namespace

Array resize_with_pad(const Array& image, std::size_t side) {
  if (image.shape()[0] == side && image.shape()[1] == side) {
    Array same(DType::uint8, image.shape());
    std::ranges::copy(image.bytes(), same.bytes().begin());
    return same;
  }
  const std::size_t rows = image.shape()[0];
  const std::size_t columns = image.shape()[1];
  const double ratio = static_cast<double>(std::max(rows, columns)) / static_cast<double>(side);
  const auto scaled = [&](std::size_t length) {
    return length == 0 ? 0 : static_cast<std::size_t>(static_cast<double>(length) / ratio);
  };
  const std::size_t height = scaled(rows);
  const std::size_t width = scaled(columns);
  if (height == 0 || width == 0) {
    fail("an image of {} by {} pixels has none left when it is fitted to {}", rows, columns, side);
  }

  const std::span pixels(reinterpret_cast<const std::uint8_t*>(image.bytes().data()), image.size());
  const std::size_t line = width * channels;
  const std::vector<std::uint8_t> fitted =
      resample(resample(pixels, columns, width, channels), rows, height, line);

  Array square(DType::uint8, {side, side, channels});
  std::ranges::fill(square.bytes(), std::byte{});
  const std::size_t corner = (side - height) / 2 * side + (side - width) / 2;
  for (std::size_t row = 0; row < height; ++row) {
    std::ranges::copy(as_bytes(std::span(fitted).subspan(row * line, line)),
                      &square.bytes()[(corner + row * side) * channels]);
  }
  return square;
}

}  // namespace motoric::openpi
