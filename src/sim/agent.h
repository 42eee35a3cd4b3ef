#pragma once

#include <cstddef>
#include <span>

namespace motoric::sim {

/// Whatever chooses the actions in an episode.
class Agent {
 public:
  virtual ~Agent() = default;

  virtual std::size_t observation_size() const = 0;
  virtual std::size_t action_size() const = 0;

  /// Comes before each episode.
  virtual void reset() = 0;
  /// Comes before each `act`, for work that is the sensors' and no part of the agent's latency.
  /// False if `act` will only hand on an action that was chosen earlier.
  virtual bool perceive() { return true; }
  /// Throws Error if it has no action to give.
  virtual void act(std::span<const float> observation, std::span<float> action) = 0;
  /// Whether the latest `act` ended the episode, and gave no action.
  virtual bool has_stopped() const { return false; }
};

}  // namespace motoric::sim
