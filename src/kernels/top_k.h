#pragma once

#include <cstddef>
#include <span>

namespace motoric::kernels {

/// Writes the indices of the greatest scores, from the greatest down. Of equal scores the lower
/// index comes first, and NaN comes before all, so that it is never passed over.
void top_k(std::span<const float> scores, std::span<float> indices) noexcept;

}  // namespace motoric::kernels
