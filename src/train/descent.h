#pragma once

#include <filesystem>
#include <map>

#include "optim/optimizer.h"
#include "optim/routine.h"
#include "report/metrics.h"

namespace motoric::train {

/// What every learner reports of its optimiser.
std::vector<std::string> optimizer_columns();
Metrics metrics_of(const optim::Optimizer::Step& step);

/// Throws, in the recipe's name, if this many gradients in a row were not finite.
void check_for_divergence(const optim::Optimizer& optimizer, const std::filesystem::path& recipe,
                          std::size_t in_a_row = 100);

/// A loss with its gradient and its optimiser. A step is: fill the loss's inputs, run it, and
/// `descend`.
class Descent {
 public:
  /// The first output of `loss` is minimised over `weights`, and all are reported. It may read
  /// `statistics`, which change by other means. `recipe` is named if training diverges.
  Descent(const models::Entry& loss, const optim::Variables& weights,
          const optim::OptimizerSettings& settings, kernels::Team& team,
          std::filesystem::path recipe = {}, const optim::Variables& statistics = {},
          optim::Cluster& cluster = optim::Cluster::alone());
  Descent(const Descent&) = delete;
  Descent& operator=(const Descent&) = delete;
  ~Descent() = default;

  optim::Routine& loss() { return loss_; }
  optim::Optimizer& optimizer() { return optimizer_; }
  const optim::Variables& weights() const { return weights_; }
  const optim::Variables& gradient() const { return gradient_; }

  /// Throws if too many gradients in a row were not finite.
  optim::Optimizer::Step descend(double gradient_scale = 1);

  std::vector<std::string> columns() const;
  /// The means over the steps since the last call. Throws if all were skipped, and several in a
  /// row.
  Metrics take_metrics();

 private:
  std::filesystem::path recipe_;
  optim::Cluster& cluster_;
  const optim::Variables& weights_;
  optim::Variables gradient_;
  optim::Routine loss_;
  optim::Optimizer optimizer_;
  std::map<std::string, double> totals_;
  std::size_t steps_taken_ = 0;
  std::size_t steps_skipped_ = 0;
};

}  // namespace motoric::train
