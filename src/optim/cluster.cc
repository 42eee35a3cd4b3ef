#include "optim/cluster.h"

#include <algorithm>

namespace motoric::optim {

Cluster& Cluster::alone() {
  static Cluster one;
  return one;
}

void Cluster::exchange(std::size_t, std::span<const std::byte> sent, const Counts&,
                       std::span<std::byte> received, const Counts&) {
  std::ranges::copy(sent, received.begin());
}

double Cluster::sum(double value) {
  sum(std::span(&value, 1));
  return value;
}

double Cluster::agree(double value) {
  broadcast(std::as_writable_bytes(std::span(&value, 1)), 0);
  return value;
}

std::string Cluster::agree(std::string text) {
  text.resize(static_cast<std::size_t>(agree(static_cast<double>(text.size()))));
  broadcast(std::as_writable_bytes(std::span(text)), 0);
  return text;
}

}  // namespace motoric::optim
