#include "support/numbers.h"

#include <cmath>

namespace motoric::test {

std::vector<float> normal_values(std::size_t count, Random& random) {
  std::vector<float> values(count);
  random.fill_normal(values);
  return values;
}

std::size_t draw_size(Random& random, std::size_t least, std::size_t most) {
  return least + random.bits() % (most - least + 1);
}

testing::AssertionResult are_close(std::span<const float> found, std::span<const float> expected,
                                   double tolerance) {
  if (found.size() != expected.size()) {
    return testing::AssertionFailure() << found.size() << " values, not " << expected.size();
  }
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (!(std::abs(found[i] - expected[i]) <= tolerance * (1 + std::abs(expected[i])))) {
      return testing::AssertionFailure()
             << "element " << i << " is " << found[i] << ", not " << expected[i];
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace motoric::test
