#pragma once

#include <set>

#include "train/lanes.h"
#include "train/world_model/loss.h"

namespace motoric::train::world_model {

/// The mean loss of many windows, and perhaps its gradient.
class Loss {
 public:
  Loss(const Network& network, const models::SavedConfig& config, const Options& options, Pass pass,
       kernels::Team& team);

  /// `total`, and each weighted term.
  std::vector<std::string> terms() const { return lanes_->terms(); }
  /// Whether a term of some weight depends on this leaf.
  bool reaches(const Leaf& leaf) const { return reached_.contains(join_path(leaf.path)); }
  /// While it learns, there must be a batch of them. `random` draws the dropout.
  Metrics operator()(std::size_t windows, const Fill& fill, Random& random);

  const optim::Variables& gradient() const { return lanes_->gradient(); }
  /// Its inputs hold the factors that dropout drew in the latest call.
  const optim::Routine& routine() const { return lanes_->routine(); }
  /// Stores the statistics that batch norm gave in the latest call.
  void keep_statistics() const;

 private:
  void draw_dropout(Random& random);

  const Network& network_;
  double dropout_;
  std::set<std::string> reached_;
  std::optional<Lanes> lanes_;
};

/// Adam on that loss.
class Step {
 public:
  Step(const Network& network, const models::SavedConfig& config, const Options& options,
       kernels::Team& team);

  /// Takes a batch. Gives "loss/TERM" from before the step, and the optimiser's figures.
  Metrics operator()(const Fill& fill, Random& random);

  const Loss& loss() const { return loss_; }
  optim::Optimizer& optimizer() { return optimizer_; }

 private:
  std::size_t batch_size_;
  Loss loss_;
  optim::Optimizer optimizer_;
};

}  // namespace motoric::train::world_model
