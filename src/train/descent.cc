#include "train/descent.h"

namespace motoric::train {

std::vector<std::string> optimizer_columns() {
  std::vector<std::string> names;
  for (const Metric& metric : metrics_of({})) names.push_back(metric.name);
  return names;
}

Metrics metrics_of(const optim::Optimizer::Step& step) {
  return {{"optimizer/gradient_norm", step.gradient_norm},
          {"optimizer/rate", step.rate},
          {"optimizer/skipped_steps", step.was_taken ? 0.0 : 1.0}};
}

void check_for_divergence(const optim::Optimizer& optimizer, const std::filesystem::path& recipe,
                          std::size_t in_a_row) {
  if (optimizer.skipped_steps() < in_a_row) return;
  fail(
      "{}: training has diverged: {} gradients in a row were not finite; lower the learning "
      "rate, and check the scales of what it learns from",
      recipe.string(), optimizer.skipped_steps());
}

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
    check_for_divergence(optimizer_, recipe_);
    return step;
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
  std::ranges::copy(optimizer_columns(), std::back_inserter(names));
  return names;
}

Metrics Descent::take_metrics() {
  // A whole update has failed. Where that is one step, it may have been a bad minibatch.
  if (steps_taken_ == 0) check_for_divergence(optimizer_, recipe_, 3);
  Metrics metrics{{"optimizer/skipped_steps", static_cast<double>(steps_skipped_)}};
  for (const auto& [name, total] : totals_)
    metrics.push_back({name, total / static_cast<double>(steps_taken_)});
  totals_.clear();
  steps_taken_ = steps_skipped_ = 0;
  return metrics;
}

}  // namespace motoric::train
