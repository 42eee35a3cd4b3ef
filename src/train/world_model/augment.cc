#include "train/world_model/augment.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace motoric::train::world_model {
namespace {

constexpr std::size_t colours = 3;
constexpr float white = 255;

/// A linear map along one axis: each line of the result is a weighted sum of `taps` lines.
struct Filter {
  struct Tap {
    std::size_t line;
    float weight;
  };

  /// Beyond an edge lies the edge's line.
  void add(double line, std::size_t lines, double weight) {
    taps.push_back({static_cast<std::size_t>(std::clamp(line, 0.0, static_cast<double>(lines - 1))),
                    static_cast<float>(weight)});
  }

  /// From [lines, rest] to the same.
  void apply(std::span<const float> from, std::span<float> to, std::size_t lines) const {
    const std::size_t rest = from.size() / lines;
    const std::size_t per_line = taps.size() / lines;
    std::ranges::fill(to, 0.0F);
    for (std::size_t i = 0; i < taps.size(); ++i) {
      const float* const source = &from[taps[i].line * rest];
      float* const sum = &to[i / per_line * rest];
      const float weight = taps[i].weight;
      for (std::size_t j = 0; j < rest; ++j) sum[j] += weight * source[j];
    }
  }

  std::vector<Tap> taps;
};

/// Bilinear, between the pixels' centres.
Filter stretch(const Augmentation::Crop& crop, std::size_t lines) {
  Filter filter;
  for (std::size_t i = 0; i < lines; ++i) {
    const double place = crop.start * static_cast<double>(lines) +
                         (static_cast<double>(i) + 0.5) * crop.length - 0.5;
    const double before = std::floor(place);
    filter.add(before, lines, 1 - (place - before));
    filter.add(before + 1, lines, place - before);
  }
  return filter;
}

/// Cut off at three deviations.
Filter gaussian(double deviation, std::size_t lines) {
  const auto radius = static_cast<int>(std::ceil(3 * deviation));
  std::vector<double> bell;
  for (int k = -radius; k <= radius; ++k)
    bell.push_back(std::exp(-0.5 * std::pow(k / deviation, 2)));
  const double total = std::reduce(bell.begin(), bell.end());
  Filter filter;
  for (std::size_t i = 0; i < lines; ++i) {
    for (std::size_t k = 0; k < bell.size(); ++k)
      filter.add(static_cast<double>(i + k) - radius, lines, bell[k] / total);
  }
  return filter;
}

/// Each pass filters whole lines, and then swaps the axes for the next.
void filter_both_axes(std::span<float> image, std::size_t rows, std::size_t columns,
                      const Filter& down, const Filter& across) {
  std::vector<float> filtered(image.size());
  for (const Filter* filter : {&down, &across}) {
    filter->apply(image, filtered, rows);
    for (std::size_t i = 0; i < rows; ++i) {
      for (std::size_t j = 0; j < columns; ++j)
        std::copy_n(&filtered[(i * columns + j) * colours], colours,
                    &image[(j * rows + i) * colours]);
    }
    std::swap(rows, columns);
  }
}

}  // namespace

Augmentation Augmentation::draw(Random& random) {
  Augmentation drawn;
  for (Crop* crop : {&drawn.vertical, &drawn.horizontal}) {
    crop->length = random.uniform(0.85, 1);
    crop->start = random.uniform(0, 1 - crop->length);
  }
  drawn.brightness = random.uniform(0.8, 1.2);
  drawn.contrast = random.uniform(0.8, 1.2);
  if (random.uniform() < 0.5) drawn.blur = random.uniform(0.1, 1.5);
  return drawn;
}

void Augmentation::apply(std::span<float> image, std::size_t rows, std::size_t columns) const {
  filter_both_axes(image, rows, columns, stretch(vertical, rows), stretch(horizontal, columns));

  // x ← mean + contrast · (brightness · x − mean), with the mean of the brightened image
  const double mean = brightness * std::accumulate(image.begin(), image.end(), 0.0) /
                      static_cast<double>(image.size());
  const auto gain = static_cast<float>(contrast * brightness);
  const auto offset = static_cast<float>((1 - contrast) * mean);
  for (float& x : image) x = std::clamp(gain * x + offset, 0.0F, white);

  if (blur > 0)
    filter_both_axes(image, rows, columns, gaussian(blur, rows), gaussian(blur, columns));
}

}  // namespace motoric::train::world_model
