#pragma once

#include "motoric/runner.h"
#include "sim/agent.h"
#include "sim/feed.h"

namespace motoric::sim {

/// Acts by a policy, which gives an action as soon as it is asked.
class PolicyAgent final : public Agent {
 public:
  /// `task` must outlive this; without one there is only the observation. Of an entry that gives a
  /// chunk of actions, `execute` rows are used before it runs again. Throws Error if the entry
  /// needs an input that the task cannot give.
  PolicyAgent(const Policy& policy, const RunnerOptions& options, Task* task = nullptr,
              std::size_t execute = 1);

  std::size_t observation_size() const override { return feed_.size(); }
  std::size_t action_size() const override { return action_size_; }
  void reset() override;
  bool has_action_ready() const override { return next_row_ < execute_; }
  void perceive() override;
  void act(std::span<const float> observation, std::span<float> action) override;

  /// For the inputs that no task gives.
  Runner& runner() { return runner_; }

 private:
  void check_order() const;

  Policy policy_;
  Runner runner_;
  Feed feed_;
  Task* task_;
  std::size_t execute_;
  std::size_t next_row_;
  std::size_t action_size_;
  std::span<const float> actions_;
};

}  // namespace motoric::sim
