#include "train/ppo/moments.h"

namespace motoric::train::ppo {

// For n rows with mean m and variance v, d = m − mean and c = count + n:
//   mean ← mean + d·n/c,   variance ← (variance·count + v·n + d²·count·n/c) / c
void Moments::merge(std::span<const float> rows, std::size_t stride) {
  // Measured from the first row, a feature that is constant has a variance of exactly zero.
  std::vector<double> sums(mean.size());
  std::vector<double> squares(mean.size());
  double n = 0;
  for (std::size_t first = 0; first < rows.size(); first += stride, ++n) {
    for (std::size_t i = 0; i < mean.size(); ++i) {
      const double x = double{rows[first + i]} - rows[i];
      sums[i] += x;
      squares[i] += x * x;
    }
  }
  const double c = count + n;
  for (std::size_t i = 0; i < mean.size(); ++i) {
    const double d = rows[i] + sums[i] / n - mean[i];
    const double spread = std::max(0.0, squares[i] - sums[i] * sums[i] / n);
    mean[i] += d * n / c;
    variance[i] = (variance[i] * count + spread + d * d * count * n / c) / c;
  }
  count = c;
}

void Moments::describe(optim::LiveTree& tree, const Path& root) {
  using optim::operator/;
  tree.add(root / optim::path_of("mean"), mean);
  tree.add(root / optim::path_of("variance"), variance);
  tree.add(root / optim::path_of("count"), count);
}

}  // namespace motoric::train::ppo
