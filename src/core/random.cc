#include "core/random.h"

#include <array>
#include <cmath>
#include <numbers>

namespace motoric {
namespace {

std::uint64_t scramble(std::uint64_t z) {
  z = (z ^ (z >> 30U)) * 0xbf58476d1ce4e5b9U;
  z = (z ^ (z >> 27U)) * 0x94d049bb133111ebU;
  return z ^ (z >> 31U);
}

}  // namespace

Random::Random(std::uint64_t seed, std::uint64_t draws) noexcept
    : seed_(seed), origin_(scramble(seed)), draws_(draws) {}

std::uint64_t Random::bits() noexcept { return scramble(origin_ + ++draws_ * 0x9e3779b97f4a7c15U); }

double Random::uniform(double low, double high) noexcept {
  return low + (high - low) * (static_cast<double>(bits() >> 11U) * 0x1p-53);
}

// Box and Muller: √(−2 ln u) · (cos 2πv, sin 2πv), with u in (0, 1] and v from one draw.
void Random::fill_normal(std::span<float> values) noexcept {
  for (std::size_t i = 0; i < values.size(); i += 2) {
    const std::uint64_t draw = bits();
    const float u = static_cast<float>((draw >> 24U) + 1) * 0x1p-40F;
    const float v = static_cast<float>(draw & 0xffffffU) * 0x1p-24F;
    const float radius = std::sqrt(-2 * std::log(u));
    const float angle = 2 * std::numbers::pi_v<float> * v;
    values[i] = radius * std::cos(angle);
    if (i + 1 < values.size()) values[i + 1] = radius * std::sin(angle);
  }
}

void Random::fill_normal(std::span<float> values, std::size_t first, std::size_t total) noexcept {
  const std::uint64_t end = draws_ + (total + 1) / 2;
  draws_ += first / 2;
  if (first % 2 == 1 && !values.empty()) {
    std::array<float, 2> pair{};
    fill_normal(pair);
    values[0] = pair[1];
    values = values.subspan(1);
  }
  fill_normal(values);
  draws_ = end;
}

}  // namespace motoric
