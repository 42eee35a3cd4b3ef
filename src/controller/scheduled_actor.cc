#include "controller/scheduled_actor.h"

#include <algorithm>
#include <thread>

#include "chunks/sources.h"
#include "control/timeline.h"
#include "core/error.h"

namespace motoric::controller {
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

class ScheduledActor final : public Actor {
 public:
  ScheduledActor(chunks::Source source, Sight& sight, const Timing& timing, std::size_t execute)
      : sight_(sight),
        scheduler_(std::move(source),
                   {.execute = execute,
                    .delay = std::max<std::size_t>(timing.delay, timing.on_wall_clock ? 1 : 0),
                    .when_dry = timing.when_dry,
                    .rest = timing.rest,
                    .simulated = !timing.on_wall_clock}),
        feed_("the policy", scheduler_.shape().inputs, scheduler_, &sight) {}

  std::size_t action_size() const override { return scheduler_.shape().action_size; }
  const Feed& feed() const override { return feed_; }
  const Scheduler* scheduler() const override { return &scheduler_; }

  void reset() noexcept override {
    scheduler_.reset();
    is_asking_.reset();
  }

  bool perceive() noexcept override {
    if (is_asking_) return *is_asking_;
    prompt_status_ = scheduler_.set_prompt(sight_.prompt());
    is_asking_ = scheduler_.wants_observation();
    if (*is_asking_) feed_.look();
    return *is_asking_;
  }

  Outcome act(std::span<const float> observation, std::span<float> action) noexcept override {
    if (perceive()) feed_.give(observation);
    is_asking_.reset();
    if (prompt_status_ != Status::ok) return {prompt_status_};
    const Tick tick = scheduler_.tick();
    std::ranges::copy(tick.action, action.begin());
    return {.kind = tick.kind, .has_action = !tick.action.empty()};
  }

 private:
  Sight& sight_;
  Scheduler scheduler_;
  Feed feed_;
  std::optional<bool> is_asking_;  ///< once it has perceived
  Status prompt_status_ = Status::ok;
};

}  // namespace

std::unique_ptr<Actor> open_scheduled_actor(const Location& location, Sight& sight,
                                            const ActorOptions& options, std::size_t execute) {
  const Timing& timing = options.timing.value();
  ChunkSourceOptions wanted{.schedule = timing.schedule,
                            .policy = options.policy,
                            .threads = options.runner.threads,
                            .sample = options.runner.sample,
                            .seed = options.runner.seed,
                            .state_size = sight.policy_size(),
                            .api_key = options.api_key};
  for (const std::size_t index : find_cameras(sight, robot::Camera::Kind::colour))
    wanted.cameras.push_back({sight.cameras()[index].rows, sight.cameras()[index].columns});
  chunks::Source source =
      chunks::open_source(location, wanted, example_of(sight, options.policy.entry));

  if (const std::size_t most = source->shape().max_delay;
      needs_module(timing.schedule) && timing.delay > most) {
    or_printed(options.policy.on_note)(
        fmt::format("the module corrects at most {} steps of the delay of {}", most, timing.delay));
  }
  if (options.least_seconds > 0)
    source = std::make_unique<SlowSource>(std::move(source), options.least_seconds);
  return std::make_unique<ScheduledActor>(std::move(source), sight, timing, execute);
}

}  // namespace motoric::controller
