#include "controller/actor.h"

#include "control/compiled_policy.h"
#include "control/timeline.h"
#include "controller/direct_actor.h"
#include "controller/scheduled_actor.h"

namespace motoric::controller {
namespace {

/// Takes out the one setting that is the actor's own; 0 if it is not there.
std::size_t take_execute(Overrides& settings) {
  if (!settings.contains("execute")) return 0;
  const std::size_t rows = Settings(settings).count({"execute", std::nullopt, "1"}, 1, 4096);
  settings.erase("execute");
  return rows;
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

std::vector<float> read_rest(const robot::Field& root, const robot::Action& action) {
  using enum robot::Action::Type;
  const std::size_t zeros = action.type == increment || action.type == torque ? action.size() : 0;
  const robot::Values rest = root.numbers_or("rest", action.size(), robot::Values(zeros));
  return {rest.begin(), rest.end()};
}

std::unique_ptr<Actor> open_actor(const Location& location, Sight& sight, ActorOptions options) {
  const std::size_t execute = take_execute(options.policy.settings);
  if (options.timing) return open_scheduled_actor(location, sight, options, execute);
  const OpenModel opened(location.local(), options.policy, example_of(sight, options.policy.entry));
  return std::make_unique<DirectActor>(CompiledPolicy::compile(opened, options.policy),
                                       options.runner, &sight, std::max<std::size_t>(execute, 1),
                                       options.policy.on_note);
}

}  // namespace motoric::controller
