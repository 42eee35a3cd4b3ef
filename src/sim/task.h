#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "robot/scorer.h"

namespace motoric::sim {

class Scene;

/// Forward and leftward in m/s, then the yaw rate in rad/s.
using PlanarVelocity = std::array<double, 3>;

/// A world to act in. Each instance owns all its state, so several may run on separate threads.
class Task {
 public:
  virtual ~Task() = default;

  virtual double control_period() const = 0;
  virtual std::size_t episode_steps() const = 0;
  /// Throws, saying why, unless an agent with these sizes fits.
  virtual void check_agent(std::size_t observation_size, std::size_t action_size) const = 0;

  /// Starts an episode, of which `seed` fixes everything random.
  virtual void reset(std::uint64_t seed) = 0;
  /// What the agent sees now. It is valid until the next `reset` or `step`.
  virtual std::span<const float> observation() const = 0;
  /// Runs one control period. Throws if the physics fails.
  virtual robot::Score step(std::span<const float> action) = 0;

  virtual const Scene& scene() const = 0;
  /// The id of the scene's camera that films, if the task names one.
  virtual std::optional<int> camera() const { return std::nullopt; }
  virtual std::optional<PlanarVelocity> base_velocity() const { return std::nullopt; }
};

}  // namespace motoric::sim
