#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "motoric/error.h"
#include "robot/camera.h"
#include "robot/observation_part.h"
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
class Task {
 public:
  virtual ~Task() = default;

  virtual double control_period() const = 0;
  virtual std::size_t episode_steps() const = 0;
  virtual std::size_t action_size() const = 0;
  /// Of `observation`.
  virtual std::size_t width() const = 0;
  /// Of its first part, which a policy sees. The rest is for a critic.
  virtual std::size_t policy_size() const { return width(); }
  /// What that first part is made of, in order.
  virtual std::vector<robot::ObservationPart> observation_parts() const {
    return {{.name = "observation", .shape = {policy_size()}}};
  }
  /// Their images are no part of `observation`, and cost nothing until they are asked for.
  virtual std::span<const robot::Camera> cameras() const { return {}; }
  /// Throws, saying why, unless an agent with these sizes fits.
  virtual void check_agent(std::size_t observation_size, std::size_t action_size) const = 0;

  /// Starts an episode, of which `seed` fixes everything random.
  virtual void reset(std::uint64_t seed) = 0;
  /// What is seen after the latest `reset` or `step`.
  virtual std::span<const float> observation() const = 0;
  /// What the episode asks for in words, if anything.
  virtual std::string_view prompt() const { return {}; }
  /// What one of `cameras` sees then. The image and its noise depend on the task's state alone, and
  /// looking changes none of that.
  virtual void look(std::size_t /*camera*/, std::span<float> /*image*/) {}
  /// Runs one control period. Throws Divergence, or Error if the physics fails otherwise.
  virtual robot::Score step(std::span<const float> action) = 0;

  /// Lists all that `step` depends on, in a size that never changes. Once that is loaded into any
  /// instance of the same task, it steps exactly as this one would.
  virtual void exchange_state(robot::StateExchange& state) = 0;
  /// Throws, saying why, if `exchange_state` cannot keep that promise.
  virtual void check_exchangeable() const {}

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
