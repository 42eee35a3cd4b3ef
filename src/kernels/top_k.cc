#include "kernels/top_k.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace motoric::kernels {

void top_k(std::span<const float> scores, std::span<float> indices) noexcept {
  const auto comes_first = [&](float i, float j) {
    const float a = scores[static_cast<std::size_t>(i)];
    const float b = scores[static_cast<std::size_t>(j)];
    if (std::isnan(a) != std::isnan(b)) return std::isnan(a);
    return a > b || (!(b > a) && i < j);
  };
  const auto all = std::views::iota(std::size_t{0}, scores.size()) |
                   std::views::transform([](std::size_t i) { return static_cast<float>(i); });
  std::ranges::partial_sort_copy(all, indices, comes_first);
}

}  // namespace motoric::kernels
