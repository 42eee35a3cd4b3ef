#include "optim/newton_schulz.h"

#include <cmath>
#include <numbers>
#include <numeric>

#include "support/numbers.h"

namespace motoric::optim {
namespace {

constexpr NewtonSchulz::Coefficients quintic{3.4445F, -4.775F, 2.0315F};

/// U·diag(values)·Vᵀ, where the columns of U and V are orthonormal cosines.
std::vector<float> with_singular_values(const Shape& shape, const std::vector<double>& values) {
  const auto basis = [](std::size_t size, std::size_t i, std::size_t k) {
    const auto n = static_cast<double>(size);
    return std::sqrt(2 / n) * std::cos(std::numbers::pi / n * (static_cast<double>(i) + 0.5) *
                                       (static_cast<double>(k) + 0.5));
  };
  std::vector<float> matrix;
  for (std::size_t i = 0; i < shape[0] * shape[1]; ++i) {
    double sum = 0;
    for (std::size_t k = 0; k < values.size(); ++k)
      sum += basis(shape[0], i / shape[1], k) * values[k] * basis(shape[1], i % shape[1], k);
    matrix.push_back(static_cast<float>(sum));
  }
  return matrix;
}

std::vector<double> iterated(std::vector<double> values, std::size_t steps) {
  const auto [a, b, c] = quintic;
  const double norm =
      std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
  for (double& x : values) {
    x /= norm + 1e-8;
    for (std::size_t step = 0; step < steps; ++step) x *= a + x * x * (b + c * x * x);
  }
  return values;
}

TEST(NewtonSchulz, AppliesItsPolynomialToEachSingularValueWhateverTheTeam) {
  kernels::Team team(3);
  for (const Shape& shape :
       std::vector<Shape>{{1, 9}, {9, 1}, {5, 33}, {70, 70}, {70, 131}, {131, 70}}) {
    NewtonSchulz alone({shape}, {kernels::Team::solo()});
    NewtonSchulz shared({shape}, {team});
    // From a flat spectrum to one of rank one, as gradients may have.
    for (const double decay : {1.0, 0.9, 0.5, 1e-3, 0.0}) {
      std::vector<double> values{1};
      while (values.size() < std::min(shape[0], shape[1])) values.push_back(decay * values.back());
      const std::vector<float> matrix = with_singular_values(shape, values);
      for (const std::size_t steps : {1, 2, 4, 5}) {
        const std::span<const float> x = alone(matrix, shape, quintic, steps);
        const std::vector<float> found(x.begin(), x.end());
        // Five steps magnify the rounding of the matrix itself by a⁵ ≈ 500.
        EXPECT_TRUE(
            test::are_close(found, with_singular_values(shape, iterated(values, steps)), 3e-5))
            << shape[0] << " by " << shape[1] << ", decay " << decay << ", steps " << steps;
        EXPECT_TRUE(std::ranges::equal(found, shared(matrix, shape, quintic, steps)));
      }
    }
  }
}

}  // namespace
}  // namespace motoric::optim
