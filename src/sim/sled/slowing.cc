#include "sim/sled/slowing.h"

#include <algorithm>
#include <cmath>

namespace motoric::sim::sled {
namespace {

constexpr std::size_t fewest_positions = 6;
/// A sled rocks and hops a little as it slides, in metres.
constexpr double roughness = 2e-4;

struct Parabola {
  double curvature;  ///< the second derivative, with time in positions
  double residual;   ///< the largest
};

/// Least squares, in the polynomials 1, t and t² − mean t², which are orthogonal for a centred t.
Parabola fit_parabola(std::span<const double> values) {
  const auto n = static_cast<double>(values.size());
  const auto basis = [n](std::size_t i) {
    const double t = static_cast<double>(i) - (n - 1) / 2;
    return std::array{1.0, t, t * t - (n * n - 1) / 12};
  };
  std::array<double, 3> weights{};
  std::array<double, 3> norms{};
  for (std::size_t i = 0; i < values.size(); ++i) {
    for (std::size_t k = 0; k < 3; ++k) {
      weights[k] += values[i] * basis(i)[k];
      norms[k] += basis(i)[k] * basis(i)[k];
    }
  }
  for (std::size_t k = 0; k < 3; ++k) weights[k] /= norms[k];
  double residual = 0;
  for (std::size_t i = 0; i < values.size(); ++i)
    residual = std::max(residual, std::abs(values[i] - mju_dot3(weights.data(), basis(i).data())));
  return {2 * weights[2], residual};
}

}  // namespace

std::optional<double> estimate_friction(std::span<const Point> track, double period, double noise) {
  // A free slide is straight, so the distance left is a parabola too, until the sled rests.
  std::vector<double> left;
  for (const auto& [x, y] : track) {
    const double distance = std::hypot(x - track.back()[0], y - track.back()[1]);
    if (distance < 5 * (noise + roughness)) break;
    left.push_back(distance);
  }
  const auto fit_last = [&](std::size_t count) {
    return fit_parabola(std::span(left).last(count));
  };
  std::size_t count = fewest_positions;
  while (count < left.size() && fit_last(count + 1).residual < 3 * (noise + roughness)) ++count;
  // The first of them may still be of the shove, by too little to show.
  if (--count < fewest_positions) return std::nullopt;
  const double friction = fit_last(count).curvature / (period * period * gravity);
  return friction > 0 ? std::optional(friction) : std::nullopt;
}

}  // namespace motoric::sim::sled
