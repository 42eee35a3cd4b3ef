#pragma once

#include <deque>
#include <set>

#include "optim/routine.h"
#include "report/metrics.h"
#include "train/world_model/loss.h"

namespace motoric::train::world_model {

/// One window's place in the loss's inputs.
class Sample {
 public:
  Sample(const optim::Routine& loss, std::size_t index) : loss_(loss), index_(index) {}
  /// Empty if the loss has no such input.
  std::span<float> operator[](std::string_view input) const;

 private:
  const optim::Routine& loss_;
  std::size_t index_;
};

/// Writes the window of this number. Threads call it at once, and it may throw.
using Fill = std::function<void(std::size_t number, const Sample& sample)>;

/// The mean loss of many windows, and perhaps its gradient.
///
/// They go through in parts that stay in cache, a part to a thread. The parts' sizes and the order
/// of their sum are fixed, so no bit depends on the team.
class Loss {
 public:
  Loss(const Network& network, const models::SavedConfig& config, const Options& options, Pass pass,
       kernels::Team& team);

  /// `total`, and each weighted term.
  std::vector<std::string> terms() const;
  /// Whether a term of some weight depends on this leaf.
  bool reaches(const Leaf& leaf) const { return reached_.contains(join_path(leaf.path)); }
  /// While it learns, there must be a batch of them. `random` draws the dropout.
  Metrics operator()(std::size_t windows, const Fill& fill, Random& random);

  const optim::Variables& gradient() const { return gradient_; }
  /// Its inputs hold the factors that dropout drew in the latest call.
  const optim::Routine& routine() const { return *lanes_[0].routine; }
  /// Stores the statistics that batch norm gave in the latest call.
  void keep_statistics() const;

 private:
  struct Lane {
    optim::Variables gradient;
    std::optional<optim::Routine> routine;
  };

  void draw_dropout(Random& random);
  void fill_parts(std::size_t first, std::size_t windows, const Fill& fill);

  const Network& network_;
  kernels::Team& team_;
  double dropout_;
  std::size_t part_size_;
  std::set<std::string> reached_;
  std::deque<Lane> lanes_;
  optim::Variables gradient_;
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
