#include "sim/film/palette.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

namespace motoric::sim {
namespace {

/// One of the distinct colours of an image.
struct Shade {
  Rgb colour;
  std::size_t id;
  std::size_t pixels = 0;
  double weight = 0;
};

struct Cluster {
  explicit Cluster(std::span<Shade> members) : shades(members) {
    double total = 0;
    for (const Shade& shade : shades) total += shade.weight;
    for (std::size_t channel = 0; channel < 3; ++channel) {
      for (const Shade& shade : shades) mean[channel] += shade.weight * shade.colour[channel];
      mean[channel] /= total;
      double spread = 0;
      for (const Shade& shade : shades) {
        const double deviation = shade.colour[channel] - mean[channel];
        spread += shade.weight * deviation * deviation;
      }
      if (shades.size() > 1 && spread > error) {
        error = spread;
        widest = channel;
      }
    }
  }

  std::span<Shade> shades;
  std::array<double, 3> mean{};
  std::size_t widest = 0;  ///< the channel with the largest squared error
  double error = 0;        ///< of that channel
};

std::vector<Cluster> split_into(std::span<Shade> shades, std::size_t count) {
  std::vector<Cluster> clusters{Cluster(shades)};
  while (clusters.size() < count) {
    Cluster& worst = *std::ranges::max_element(clusters, {}, &Cluster::error);
    if (worst.error == 0) break;
    const auto upper = std::ranges::partition(worst.shades, [&](const Shade& shade) {
      return shade.colour[worst.widest] < worst.mean[worst.widest];
    });
    const std::span<Shade> members = worst.shades;
    worst = Cluster(members.first(members.size() - upper.size()));
    clusters.emplace_back(members.last(upper.size()));
  }
  return clusters;
}

/// A colour that most of the pixels have stays exact, so that a flat area is the same in each
/// frame.
Rgb represent(const Cluster& cluster) {
  std::size_t pixels = 0;
  for (const Shade& shade : cluster.shades) pixels += shade.pixels;
  const Shade& commonest = *std::ranges::max_element(cluster.shades, {}, &Shade::pixels);
  if (2 * commonest.pixels > pixels) return commonest.colour;
  Rgb colour{};
  std::ranges::transform(cluster.mean, colour.begin(),
                         [](double mean) { return std::lround(mean); });
  return colour;
}

}  // namespace

IndexedPixels quantise(std::span<const Rgb> pixels, std::size_t colours) {
  if (pixels.empty()) return {};
  std::vector<Shade> shades;
  std::vector<std::size_t> shade_of(pixels.size());
  std::unordered_map<int, std::size_t> ids;
  for (std::size_t i = 0; i < pixels.size(); ++i) {
    const auto [red, green, blue] = pixels[i];
    const auto [entry, is_new] = ids.try_emplace(red << 16 | green << 8 | blue, shades.size());
    if (is_new) shades.push_back({pixels[i], shades.size()});
    shade_of[i] = entry->second;
    ++shades[entry->second].pixels;
  }
  // By their counts alone, floor and sky would take the colours that the robot needs.
  for (Shade& shade : shades) shade.weight = std::sqrt(shade.pixels);

  IndexedPixels result;
  std::vector<std::uint8_t> index_of(shades.size());
  for (const Cluster& cluster : split_into(shades, colours)) {
    for (const Shade& shade : cluster.shades) index_of[shade.id] = result.palette.size();
    result.palette.push_back(represent(cluster));
  }
  result.indices.reserve(pixels.size());
  for (const std::size_t shade : shade_of) result.indices.push_back(index_of[shade]);
  return result;
}

}  // namespace motoric::sim
