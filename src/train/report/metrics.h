#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace motoric::train {

struct Metric {
  std::string name;  ///< such as "eval/return" or "loss/value"
  double value;
};

using Metrics = std::vector<Metric>;

struct Row {
  std::uint64_t update;
  std::uint64_t steps;  ///< environment steps or samples so far
  Metrics metrics;
};

}  // namespace motoric::train
