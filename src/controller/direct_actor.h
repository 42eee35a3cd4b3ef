#pragma once

#include "controller/actor.h"

namespace motoric::controller {

/// Runs a policy within the step that asks for its action.
class DirectActor final : public Actor {
 public:
  /// `sight` must outlive this; without one there is only the observation. Of an entry that gives a
  /// chunk of actions, `execute` rows are used before it runs again. Throws Error if the entry
  /// needs an input that cannot be given.
  DirectActor(const Policy& policy, const RunnerOptions& options, Sight* sight = nullptr,
              std::size_t execute = 1, const Notes& notes = {});

  std::size_t action_size() const override { return action_size_; }
  const Feed& feed() const override { return feed_; }
  const Policy* policy() const override { return &policy_; }
  bool is_memoryless() const override { return is_memoryless_; }

  void reset() noexcept override;
  bool perceive() noexcept override;
  Outcome act(std::span<const float> observation, std::span<float> action) noexcept override;
  void warm() noexcept override;

  /// For the inputs that are not seen.
  Runner& runner() { return runner_; }

 private:
  void check_order(const Sight& sight) const;
  bool has_row() const { return next_row_ < execute_; }

  Policy policy_;
  Runner runner_;
  Feed feed_;
  std::size_t execute_;
  std::size_t next_row_;
  std::size_t action_size_;
  std::span<const float> actions_;
  bool is_memoryless_;
  bool has_looked_ = false;
};

/// Whether a runner with these options makes draws, which go on from episode to episode.
bool draws_noise(const Policy& policy, bool samples);

}  // namespace motoric::controller
