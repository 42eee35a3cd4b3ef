#pragma once

#include "models/entry.h"
#include "optim/routine.h"
#include "sim/environments.h"

namespace motoric::train::distill {

/// One of the entries `teacher`, `relay` and `act`, at work in many environments. `act` starts from
/// zero noise, and its action is its chunk's first.
class Driver {
 public:
  /// `weights` must hold all that the entry reads. Actions are clipped to ±`limit`.
  Driver(const models::Entry& entry, const std::vector<const optim::Variables*>& weights,
         std::size_t envs, std::optional<double> limit, kernels::Team& team);

  /// [envs, actions] for what the environments show now.
  std::span<const float> act(sim::Environments& environments, std::size_t camera);
  /// What it saw then: "proprio", "privileged" or "depth", if the entry takes that.
  std::span<const float> seen(std::string_view input) const { return routine_.input(input); }

 private:
  optim::Routine routine_;
};

}  // namespace motoric::train::distill
