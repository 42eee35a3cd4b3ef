#include "sim/episodes.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <thread>

#include "core/error.h"
#include "core/random.h"

namespace motoric::sim {
namespace {

using Clock = std::chrono::steady_clock;

class Run {
 public:
  Run(Task& task, Agent& agent, std::span<Watcher* const> watchers, bool on_wall_clock)
      : task_(task),
        agent_(agent),
        watchers_(watchers),
        action_(agent.action_size()),
        period_(std::chrono::duration_cast<Clock::duration>(
            std::chrono::duration<double>(task.control_period()))) {
    if (on_wall_clock) summary_.punctuality.emplace();
  }

  void play_episode(std::size_t steps, std::uint64_t seed) {
    const std::size_t episode = summary_.returns.size();
    task_.reset(seed);
    agent_.reset();
    double total = 0;
    robot::Score score;
    const Clock::time_point start = due_ = Clock::now();
    for (std::size_t step = 0; step < steps && !score.fallen && !score.finished; ++step) {
      try {
        score = play_step(episode, score);
      } catch (const Error& error) {
        fail("episode {}, step {}: {}", episode + 1, step + 1, error.what());
      }
      total += score.reward;
      if (wish() != Watcher::Wish::go_on) break;
    }
    if (summary_.punctuality)
      summary_.punctuality->seconds += std::chrono::duration<double>(Clock::now() - start).count();
    summary_.stops += agent_.has_stopped() ? 1 : 0;
    summary_.returns.push_back(total);
    summary_.falls += score.fallen ? 1 : 0;
    if (score.succeeded) summary_.successes = summary_.successes.value_or(0) + *score.succeeded;
  }

  Watcher::Wish wish() const { return strongest_wish(watchers_); }

  Summary finish() && {
    summary_.simulated_seconds = static_cast<double>(summary_.steps) * task_.control_period();
    return std::move(summary_);
  }

 private:
  robot::Score play_step(std::size_t episode, const robot::Score& last) {
    const std::span<const float> observation = task_.observation().first(agent_.observation_size());
    const Clock::time_point looked = Clock::now();
    const bool thinks = agent_.perceive();
    const Clock::time_point start = Clock::now();
    agent_.act(observation, action_);
    const Clock::duration thinking = Clock::now() - start;
    if (agent_.has_stopped())
      return {.succeeded = last.succeeded ? std::optional(false) : std::nullopt, .finished = true};
    for (Watcher* watcher : watchers_) watcher->before_step(episode, task_, observation, action_);

    const Clock::time_point resumed = Clock::now();
    const robot::Score score = task_.step(action_);
    const std::chrono::duration<double> busy =
        (start - looked) + thinking + (Clock::now() - resumed);
    for (Watcher* watcher : watchers_) watcher->after_step(score);

    ++summary_.steps;
    if (thinks) summary_.latency.add(thinking);
    summary_.wall_seconds += busy.count();
    if (const auto velocity = task_.base_velocity()) add_velocity(*velocity);
    if (const auto error = task_.velocity_error()) add_error(*error);
    if (summary_.punctuality) keep_time(*summary_.punctuality, start + thinking);
    return score;
  }

  void keep_time(Punctuality& punctuality, Clock::time_point acted) {
    punctuality.lateness.add(acted - due_);
    due_ += period_;
    punctuality.missed += acted >= due_ ? 1 : 0;
    std::this_thread::sleep_until(due_);
  }

  void add_to_mean(double& mean, double value) const {
    mean += (value - mean) / static_cast<double>(summary_.steps);
  }

  void add_velocity(const PlanarVelocity& velocity) {
    PlanarVelocity mean = summary_.base_velocity.value_or(PlanarVelocity{});
    for (std::size_t i = 0; i < mean.size(); ++i) add_to_mean(mean[i], velocity[i]);
    summary_.base_velocity = mean;
  }

  void add_error(const PlanarVelocity& error) {
    TrackingError mean = summary_.tracking_error.value_or(TrackingError{});
    add_to_mean(mean.planar, std::hypot(error[0], error[1]));
    add_to_mean(mean.yaw, std::abs(error[2]));
    summary_.tracking_error = mean;
  }

  Task& task_;
  Agent& agent_;
  std::span<Watcher* const> watchers_;
  std::vector<float> action_;
  Clock::duration period_;
  Clock::time_point due_;  ///< the step under way, on the wall clock
  Summary summary_;
};

}  // namespace

Watcher::Wish strongest_wish(std::span<Watcher* const> watchers) {
  Watcher::Wish wish = Watcher::Wish::go_on;
  for (const Watcher* watcher : watchers) wish = std::max(wish, watcher->wish());
  return wish;
}

double Summary::mean_return() const {
  return std::accumulate(returns.begin(), returns.end(), 0.0) / static_cast<double>(returns.size());
}

double Summary::median_miss() const {
  std::vector<double> sorted = misses;
  std::ranges::sort(sorted);
  return (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
}

Summary run_episodes(Task& task, Agent& agent, const EpisodeOptions& options,
                     std::span<Watcher* const> watchers) {
  task.check_agent(agent.observation_size(), agent.action_size());
  Run run(task, agent, watchers, options.on_wall_clock);
  Random seeds(options.seed);
  for (std::size_t episode = 0; episode < options.episodes; ++episode) {
    // Inverted, since a runner that samples draws from the very sequence of this seed.
    run.play_episode(options.steps == 0 ? task.episode_steps() : options.steps, ~seeds.bits());
    if (run.wish() == Watcher::Wish::end_run) break;
  }
  return std::move(run).finish();
}

}  // namespace motoric::sim
