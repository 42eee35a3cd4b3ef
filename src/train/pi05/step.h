#pragma once

#include "train/lanes.h"
#include "train/pi05/loss.h"

namespace motoric::train::pi05 {

/// A stage under way: its loss, its own copy of the weights that it trains, and its optimiser.
class Step {
 public:
  /// The network must outlive this.
  Step(const Network& network, const Stage& stage, const Setup& setup, kernels::Team& team);

  /// Takes a batch. Gives "loss/TERM" from before the step, and the optimiser's figures.
  Metrics operator()(const Fill& fill);
  /// Gives the network the weights as they are now.
  void keep() const;

  Lanes& loss() { return loss_; }
  /// Computes them with the weights as they are now. It is compiled when it is first asked for.
  Lanes& hidden_states();
  optim::Optimizer& optimizer() { return optimizer_; }

 private:
  Lanes make_lanes(const models::Entry& entry, const optim::Variables* trained) const;

  const Network& network_;
  Setup setup_;
  kernels::Team& team_;
  std::size_t part_size_;
  optim::Variables trained_;
  Lanes loss_;
  std::optional<Lanes> hidden_states_;
  optim::Optimizer optimizer_;
};

}  // namespace motoric::train::pi05
