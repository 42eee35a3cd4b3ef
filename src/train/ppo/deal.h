#pragma once

#include <functional>

#include "optim/cluster.h"

namespace motoric::train::ppo {

using Indices = std::vector<std::size_t>;

/// Which samples go where, when the processes of a cluster each take a share of a minibatch, and
/// each hold the samples of a share of the environments. Sample t·envs + n is step t of environment
/// n.
class Deal {
 public:
  /// `samples_of` gives the samples of some of the minibatch's items, in the order that a loss
  /// wants.
  Deal(optim::Cluster& cluster, std::size_t envs, std::span<const std::size_t> items,
       const std::function<Indices(std::span<const std::size_t>)>& samples_of);

  /// Fills `out` with this process's samples, from the rows that the processes hold.
  void operator()(const float* rows, std::size_t width, std::span<float> out) const;

 private:
  optim::Cluster& cluster_;
  Indices sent_;    ///< among the rows that are held here
  Indices places_;  ///< in `out`, of those that are received
  optim::Cluster::Counts sent_counts_;
  optim::Cluster::Counts received_counts_;
};

}  // namespace motoric::train::ppo
