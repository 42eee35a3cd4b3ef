#pragma once

#include <memory>
#include <optional>

#include "control/location.h"
#include "controller/feed.h"
#include "motoric/scheduler.h"
#include "robot/robot.h"

namespace motoric::controller {

/// A policy that gives one action at each step, from what a Sight shows.
class Actor {
 public:
  struct Outcome {
    Status status = Status::ok;
    Tick::Kind kind = Tick::Kind::acting;
    bool has_action = true;  ///< false if there is none to hold either
  };

  virtual ~Actor() = default;

  std::size_t observation_size() const { return feed().size(); }
  virtual std::size_t action_size() const = 0;
  virtual const Feed& feed() const = 0;
  /// One of these two is null.
  virtual const Policy* policy() const { return nullptr; }
  virtual const Scheduler* scheduler() const { return nullptr; }
  /// Whether an action depends on that step's observation alone.
  virtual bool is_memoryless() const { return false; }

  /// Starts an episode.
  virtual void reset() noexcept = 0;
  /// Takes the images for the next `act`, unless it has them, and says whether that will read the
  /// observation. If not, it only hands on an action that was chosen earlier.
  virtual bool perceive() noexcept = 0;
  virtual Outcome act(std::span<const float> observation, std::span<float> action) noexcept = 0;
  virtual void warm() noexcept {}
};

/// A robot file's keys for a policy that takes time to think.
struct Timing {
  static const robot::Names& keys();
  /// Nothing if there is no key `schedule`.
  static std::optional<Timing> read(const robot::Field& root);

  Scheduling schedule = Scheduling::synchronous;
  std::size_t delay = 0;  ///< in control steps; on the wall clock, what is expected at first
  bool on_wall_clock = false;
  SchedulerOptions::WhenDry when_dry = SchedulerOptions::WhenDry::hold;
  /// The action that holds the robot still; empty if holding is to repeat the last one.
  std::vector<float> rest;
};

/// The file's `rest`, or else what suits the action.
std::vector<float> read_rest(const robot::Field& root, const robot::Action& action);

struct ActorOptions {
  /// Its settings may have "execute": how many rows of a chunk are used before the next.
  PolicyOptions policy;
  RunnerOptions runner;
  std::optional<Timing> timing;
  std::string api_key;
  /// The least time that an inference takes, to stand in for a slower computer.
  double least_seconds = 0;
};

/// `sight` must outlive the actor, and is asked here only for its sizes. Throws Error if the policy
/// needs an input that it cannot give.
std::unique_ptr<Actor> open_actor(const Location& location, Sight& sight, ActorOptions options);

}  // namespace motoric::controller
