#pragma once

#include <gtest/gtest.h>

#include <span>
#include <vector>

#include "core/random.h"

namespace motoric::test {

std::vector<float> normal_values(std::size_t count, Random& random);

/// From `least` to `most`, both included.
std::size_t draw_size(Random& random, std::size_t least, std::size_t most);

/// Succeeds if each |found − expected| ≤ tolerance·(1 + |expected|).
testing::AssertionResult are_close(std::span<const float> found, std::span<const float> expected,
                                   double tolerance);

}  // namespace motoric::test
