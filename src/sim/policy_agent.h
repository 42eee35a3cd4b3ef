#pragma once

#include "motoric/runner.h"
#include "sim/agent.h"

namespace motoric::sim {

/// Steps a policy once for each action.
class PolicyAgent final : public Agent {
 public:
  /// Throws Error if the entry needs any input besides the observation.
  PolicyAgent(const Policy& policy, const RunnerOptions& options);

  std::size_t observation_size() const override { return policy_.observation_size(); }
  std::size_t action_size() const override { return policy_.action_size(); }
  void reset() override { runner_.reset(); }
  void act(std::span<const float> observation, std::span<float> action) override;

 private:
  Policy policy_;
  Runner runner_;
};

}  // namespace motoric::sim
