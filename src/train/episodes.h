#pragma once

#include "optim/cluster.h"
#include "report/metrics.h"
#include "sim/environments.h"

namespace motoric::train {

/// Sums over episodes that have ended.
class Episodes {
 public:
  using Step = std::function<std::span<const sim::Outcome>()>;

  /// The first episode of each of `count` environments, which `step` moves on together.
  static Episodes play(std::size_t count, const Step& step,
                       std::optional<std::uint64_t> most_steps = {});

  void add(const sim::Outcome& last, double total_reward, double steps);

  static std::vector<std::string> columns(const std::string& group);
  /// Over all the processes.
  Metrics means(const std::string& group, optim::Cluster& cluster) const;

 private:
  double count_ = 0;
  double return_ = 0;
  double steps_ = 0;
  double falls_ = 0;
  std::optional<double> successes_;
};

}  // namespace motoric::train
