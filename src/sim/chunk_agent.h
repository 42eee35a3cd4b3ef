#pragma once

#include "motoric/scheduler.h"
#include "robot/robot.h"
#include "sim/agent.h"
#include "sim/feed.h"

namespace motoric::sim {

/// A robot file's keys for a policy that takes time to think.
struct Timing {
  static const robot::Names& keys();
  /// Nothing if there is no key `schedule`.
  static std::optional<Timing> read(const robot::Field& root);

  Scheduling schedule = Scheduling::synchronous;
  std::size_t delay = 0;  ///< in control steps; on the wall clock, the least
  bool on_wall_clock = false;
  SchedulerOptions::WhenDry when_dry = SchedulerOptions::WhenDry::hold;
};

/// Acts through a scheduler.
class ChunkAgent final : public Agent {
 public:
  /// `name` names the source in errors. `rest` and `execute` are the scheduler's.
  ChunkAgent(const std::string& name, std::unique_ptr<ChunkSource> source, Task& task,
             const Timing& timing, std::vector<float> rest, std::size_t execute);

  std::size_t observation_size() const override { return feed_.size(); }
  std::size_t action_size() const override { return scheduler_.shape().action_size; }
  void reset() override;
  /// On the wall clock no step waits for a chunk, so each counts alike.
  bool has_action_ready() const override { return !timing_.on_wall_clock && !is_asking_; }
  void perceive() override;
  void act(std::span<const float> observation, std::span<float> action) override;
  bool has_stopped() const override { return has_stopped_; }

  Scheduler::Statistics statistics() const { return scheduler_.statistics(); }

 private:
  void report_failures();

  Task& task_;
  Timing timing_;
  Scheduler scheduler_;
  Feed feed_;
  bool is_asking_ = false;
  bool has_stopped_ = false;
  std::uint64_t failures_ = 0;
};

}  // namespace motoric::sim
