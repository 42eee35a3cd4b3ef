#pragma once

#include <map>
#include <vector>

#include "control/latency.h"
#include "motoric/controller.h"
#include "motoric/scheduler.h"
#include "sim/agent.h"
#include "sim/task.h"

namespace motoric::sim {

struct EpisodeOptions {
  std::size_t episodes = 1;
  std::size_t steps = 0;  ///< the most in an episode; 0 for the task's own
  std::uint64_t seed = 0;
  bool on_wall_clock = false;  ///< whether each step waits for its time
};

/// Sees each step of a run.
class Watcher {
 public:
  enum class Wish { go_on, end_episode, end_run };

  virtual ~Watcher() = default;

  /// Comes once the action is chosen, while the task is still in the state that the agent saw.
  virtual void before_step(std::size_t /*episode*/, const Task& /*task*/,
                           std::span<const float> /*observation*/,
                           std::span<const float> /*action*/) {}
  virtual void after_step(const robot::Score& /*score*/) {}
  /// Is asked after each step.
  virtual Wish wish() const { return Wish::go_on; }
};

Watcher::Wish strongest_wish(std::span<Watcher* const> watchers);

/// Means over steps of the distance between the base's velocity and the command.
struct TrackingError {
  double planar = 0;  ///< m/s
  double yaw = 0;     ///< rad/s
};

/// How well the steps kept to the wall clock.
struct Punctuality {
  LatencyHistogram lateness;  ///< from a step's time until its action was there
  std::size_t missed = 0;     ///< steps for which that took a whole period
  double seconds = 0;         ///< that all the steps took
};

using Faults = std::map<std::pair<Fault, std::string>, std::size_t>;

struct Summary {
  std::vector<double> returns;  ///< of each episode
  std::size_t steps = 0;
  std::size_t falls = 0;
  std::size_t stops = 0;  ///< episodes that the agent ended
  /// Of the falls, those that were the controller's fallback: how many for each fault and culprit.
  Faults faults;
  std::vector<std::string> unfamiliar;   ///< the channels that the controller named
  std::optional<std::size_t> successes;  ///< if the task defines success
  std::vector<double> misses;  ///< of each episode, in metres, if the task has a mark to hit
  /// The mean over all steps, if the robot has a base.
  std::optional<PlanarVelocity> base_velocity;
  std::optional<TrackingError> tracking_error;  ///< if it has a command too
  LatencyHistogram latency;                     ///< of the agent
  std::optional<Scheduler::Statistics> schedule;
  std::optional<Punctuality> punctuality;
  double simulated_seconds = 0;
  double wall_seconds = 0;  ///< of the agent and the task, without the watchers

  double mean_return() const;
  double median_miss() const;
};

/// Runs the closed loop. A fall ends an episode. Errors name the episode and the step.
Summary run_episodes(Task& task, Agent& agent, const EpisodeOptions& options,
                     std::span<Watcher* const> watchers = {});

}  // namespace motoric::sim
