#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "controller/sight.h"
#include "motoric/error.h"
#include "robot/scorer.h"
#include "robot/state_exchange.h"

namespace motoric::sim {

class Scene;

/// Forward and leftward in m/s, then the yaw rate in rad/s.
using PlanarVelocity = std::array<double, 3>;

/// The physics has blown up. A `reset` makes the task usable again.
class Divergence : public Error {
 public:
  using Error::Error;
};

/// A world to act in. Each instance owns all its state, so several may run on separate threads.
/// It shows what is seen after the latest `reset` or `step`; an image and its noise depend on that
/// state alone.
class Task : public controller::Sight {
 public:
  virtual double control_period() const = 0;
  virtual std::size_t episode_steps() const = 0;
  /// Throws, saying why, unless an agent with these sizes fits.
  virtual void check_agent(std::size_t observation_size, std::size_t action_size) const = 0;

  /// Starts an episode, of which `seed` fixes everything random.
  virtual void reset(std::uint64_t seed) = 0;
  /// Runs one control period. Throws Divergence, or Error if the physics fails otherwise.
  virtual robot::Score step(std::span<const float> action) = 0;

  /// Lists all that `step` depends on, in a size that never changes. Once that is loaded into any
  /// instance of the same task, it steps exactly as this one would.
  virtual void exchange_state(robot::StateExchange& state) = 0;
  /// Throws, saying why, if `exchange_state` cannot keep that promise.
  virtual void check_exchangeable() const {}

  /// What the robot is told to do, which may be written between steps; empty if there is none.
  virtual std::span<double> command() { return {}; }

  virtual const Scene& scene() const = 0;
  /// The id of the scene's camera that films, if the task names one.
  virtual std::optional<int> camera() const { return std::nullopt; }
  /// The `qpos` that the robot should have now, if the task is to imitate.
  virtual std::vector<double> reference_pose() const { return {}; }
  virtual std::optional<PlanarVelocity> base_velocity() const { return std::nullopt; }
  /// That less the command under which the latest step ran.
  virtual std::optional<PlanarVelocity> velocity_error() const { return std::nullopt; }
};

}  // namespace motoric::sim
