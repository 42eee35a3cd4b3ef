#include "train/descent.h"

namespace motoric::train {

Descent::Descent(const models::Entry& loss, const optim::Variables& weights,
                 const optim::OptimizerSettings& settings, kernels::Team& team,
                 std::filesystem::path recipe, const optim::Variables& statistics,
                 optim::Cluster& cluster)
    : recipe_(std::move(recipe)),
      cluster_(cluster),
      weights_(weights),
      gradient_(weights.leaves()),
      loss_(loss, {&weights, &statistics}, team, &gradient_),
      optimizer_(settings, weights, team, cluster) {}

optim::Optimizer::Step Descent::descend(double gradient_scale) {
  cluster_.sum(gradient_.all());
  const optim::Optimizer::Step step = optimizer_.step(gradient_, gradient_scale);
  if (!step.was_taken) {
    ++steps_skipped_;
    if (optimizer_.skipped_steps() < max_skipped_in_a_row) return step;
    fail_as_diverged();
  }
  ++steps_taken_;
  for (const Port& output : loss_.outputs()) totals_[output.name] += loss_.output(output.name)[0];
  totals_["optimizer/gradient_norm"] += step.gradient_norm;
  totals_["optimizer/rate"] += step.rate;
  return step;
}

std::vector<std::string> Descent::columns() const {
  std::vector<std::string> names;
  for (const Port& output : loss_.outputs()) names.push_back(output.name);
  names.insert(names.end(),
               {"optimizer/gradient_norm", "optimizer/rate", "optimizer/skipped_steps"});
  return names;
}

Metrics Descent::take_metrics() {
  // The weights have not moved, so no later gradient would fare better.
  if (steps_taken_ == 0) fail_as_diverged();
  Metrics metrics{{"optimizer/skipped_steps", static_cast<double>(steps_skipped_)}};
  for (const auto& [name, total] : totals_)
    metrics.push_back({name, total / static_cast<double>(steps_taken_)});
  totals_.clear();
  steps_taken_ = steps_skipped_ = 0;
  return metrics;
}

void Descent::fail_as_diverged() const {
  fail(
      "{}: training has diverged: {} gradients in a row were not finite; lower the learning "
      "rate, and check the scales of the rewards and observations",
      recipe_.string(), optimizer_.skipped_steps());
}

}  // namespace motoric::train
