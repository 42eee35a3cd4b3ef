#include "train/ppo/moments.h"

namespace motoric::train::ppo {

// For n rows with mean m and variance v, d = m − mean and c = count + n:
//   mean ← mean + d·n/c,   variance ← (variance·count + v·n + d²·count·n/c) / c
void Moments::merge(std::span<const float> rows, std::size_t stride, optim::Cluster& cluster) {
  const auto sum_over_rows = [&](const auto& term) {
    std::vector<double> sums(mean.size());
    for (std::size_t first = 0; first < rows.size(); first += stride) {
      for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += term(rows[first + i], i);
    }
    cluster.sum(std::span(sums));
    return sums;
  };
  const std::size_t own_rows = rows.size() / stride;
  const double n = cluster.sum(static_cast<double>(own_rows));
  std::vector<double> m = sum_over_rows([](double x, std::size_t) { return x; });
  for (double& total : m) total /= n;
  const std::vector<double> vn =
      sum_over_rows([&](double x, std::size_t i) { return (x - m[i]) * (x - m[i]); });

  const double c = count + n;
  for (std::size_t i = 0; i < mean.size(); ++i) {
    const double d = m[i] - mean[i];
    mean[i] += d * n / c;
    variance[i] = (variance[i] * count + vn[i] + d * d * count * n / c) / c;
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
