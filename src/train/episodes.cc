#include "train/episodes.h"

#include <array>

namespace motoric::train {

Episodes Episodes::play(std::size_t count, const Step& step,
                        std::optional<std::uint64_t> most_steps) {
  Episodes ended;
  std::vector<std::optional<double>> returns(count, 0.0);  // nothing once it has ended
  for (std::uint64_t steps = 1, left = count; left > 0; ++steps) {
    const std::span<const sim::Outcome> outcomes = step();
    for (std::size_t n = 0; n < count; ++n) {
      if (!returns[n]) continue;
      *returns[n] += outcomes[n].reward;
      if (!outcomes[n].done && steps != most_steps) continue;
      ended.add(outcomes[n], *returns[n], static_cast<double>(steps));
      returns[n].reset();
      --left;
    }
  }
  return ended;
}

void Episodes::add(const sim::Outcome& last, double total_reward, double steps) {
  ++count_;
  return_ += total_reward;
  steps_ += steps;
  falls_ += last.fallen ? 1 : 0;
  if (last.succeeded) successes_ = successes_.value_or(0) + (*last.succeeded ? 1 : 0);
}

std::vector<std::string> Episodes::columns(const std::string& group) {
  return {group + "/return", group + "/episode_length", group + "/fall_rate",
          group + "/success_rate"};
}

Metrics Episodes::means(const std::string& group, optim::Cluster& cluster) const {
  std::array sums{count_, return_, steps_, falls_, successes_.value_or(0), successes_ ? 1.0 : 0.0};
  cluster.sum(std::span<double>(sums));
  if (sums[0] == 0) return {};
  Metrics metrics;
  for (const std::string& name : columns(group))
    metrics.push_back({name, sums[metrics.size() + 1] / sums[0]});
  if (sums.back() == 0) metrics.pop_back();  // the task defines no success
  return metrics;
}

}  // namespace motoric::train
