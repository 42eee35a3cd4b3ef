#include "sim/chunk_agent.h"

#include <algorithm>
#include <thread>

#include "control/timeline.h"
#include "core/error.h"

namespace motoric::sim {
namespace {

/// Stands in for a slower computer.
class SlowSource final : public ChunkSource {
 public:
  SlowSource(std::unique_ptr<ChunkSource> source, double least_seconds)
      : source_(std::move(source)), least_(least_seconds) {}

  const ChunkShape& shape() const override { return source_->shape(); }

  ChunkReply infer(const ChunkRequest& request) override {
    const auto start = std::chrono::steady_clock::now();
    ChunkReply reply = source_->infer(request);
    std::this_thread::sleep_until(start + least_);
    return reply;
  }

 private:
  std::unique_ptr<ChunkSource> source_;
  std::chrono::duration<double> least_;
};

/// An answer that comes half a period before a step is used in that step.
std::unique_ptr<ChunkSource> slow_down(std::unique_ptr<ChunkSource> source, const Timing& timing,
                                       double period) {
  if (!timing.on_wall_clock || timing.delay == 0) return source;
  return std::make_unique<SlowSource>(std::move(source),
                                      (static_cast<double>(timing.delay) - 0.5) * period);
}

}  // namespace

const robot::Names& Timing::keys() {
  static const robot::Names names{"schedule", "delay", "clock", "when_dry"};
  return names;
}

std::optional<Timing> Timing::read(const robot::Field& root) {
  const std::optional<robot::Field> schedule = root.find("schedule");
  const std::optional<robot::Field> clock = root.find("clock");
  const std::optional<robot::Field> when_dry = root.find("when_dry");
  if (!schedule) {
    if (const auto& other = clock ? clock : when_dry)
      other->refuse("this is for a scheduler; give the key 'schedule' too, or leave it out");
    return std::nullopt;
  }
  Timing timing{static_cast<Scheduling>(schedule->word(schedule_names))};
  if (const std::optional<robot::Field> delay = root.find("delay")) {
    if (delay->is_list()) delay->refuse("under a schedule this is one number of steps");
    timing.delay = delay->count(0, robot::max_steps_kept);
  }
  timing.on_wall_clock = clock && clock->word({"steps", "wall"}) == 1;
  if (when_dry)
    timing.when_dry = static_cast<SchedulerOptions::WhenDry>(when_dry->word({"hold", "stop"}));
  return timing;
}

ChunkAgent::ChunkAgent(const std::string& name, std::unique_ptr<ChunkSource> source, Task& task,
                       const Timing& timing, std::vector<float> rest, std::size_t execute)
    : task_(task),
      timing_(timing),
      scheduler_(slow_down(std::move(source), timing, task.control_period()),
                 {.execute = execute,
                  .delay = std::max<std::size_t>(timing.delay, timing.on_wall_clock ? 1 : 0),
                  .when_dry = timing.when_dry,
                  .rest = std::move(rest),
                  .simulated = !timing.on_wall_clock}),
      feed_(name, scheduler_.shape().inputs, scheduler_, &task) {
  if (const ChunkShape& shape = scheduler_.shape();
      needs_module(timing.schedule) && timing.delay > shape.max_delay) {
    print_note(fmt::format("the module corrects at most {} steps of the delay of {}",
                           shape.max_delay, timing.delay));
  }
}

void ChunkAgent::reset() {
  scheduler_.reset();
  has_stopped_ = false;
}

void ChunkAgent::perceive() {
  if (scheduler_.set_prompt(task_.prompt()) != Status::ok) fail("the prompt is too long");
  is_asking_ = scheduler_.wants_observation();
  if (is_asking_) feed_.look();
}

/// Before its first chunk, a robot that has no action for resting keeps its default pose.
void ChunkAgent::act(std::span<const float> observation, std::span<float> action) {
  if (is_asking_) feed_.give(observation);
  const Tick tick = scheduler_.tick();
  report_failures();
  has_stopped_ = tick.kind == Tick::Kind::stopped;
  std::ranges::fill(action, 0.0F);
  std::ranges::copy(tick.action, action.begin());
}

/// Only the wall clock has mishaps to ride out, and only once the policy is known to work.
void ChunkAgent::report_failures() {
  const Scheduler::Statistics now = scheduler_.statistics();
  if (std::exchange(failures_, now.failures) == now.failures) return;
  if (!timing_.on_wall_clock || now.chunks == 0)
    fail("the policy gave no chunk: {}", scheduler_.last_error());
  if (now.failures == 1) print_note("the policy gave no chunk: " + scheduler_.last_error());
}

}  // namespace motoric::sim
