#include "sim/simulate.h"

#include <algorithm>

#include "checkpoint/task_files.h"
#include "control/compiled_policy.h"
#include "core/text.h"
#include "sim/controlled_robot.h"
#include "sim/film/film.h"
#include "sim/film/viewer.h"
#include "sim/record.h"
#include "sim/sled/task.h"
#include "sim/task_choice.h"
#include "wire/api_key.h"

namespace motoric::sim {
namespace {

using controller::Timing;

/// What a task leaves of `--set`, and what to say of a key that nothing knows.
struct Leftovers {
  Overrides settings;
  std::vector<std::string> task_keys;
  std::string_view task_name;
  std::optional<Timing> timing;
};

controller::ActorOptions choose_acting(const Request& request, const Task& task,
                                       const Leftovers& left) {
  controller::ActorOptions options{
      .policy = {.entry = request.entry, .settings = left.settings, .expect = request.expect},
      .runner = {.threads = request.threads,
                 .sample = request.sample,
                 .seed = request.episodes.seed},
      .timing = left.timing};
  if (request.policy.is_server()) options.api_key = wire::read_api_key({}).value_or("");
  // An answer that comes half a period before a step is used in that step.
  if (left.timing && left.timing->on_wall_clock)
    options.least_seconds = (static_cast<double>(left.timing->delay) - 0.5) * task.control_period();
  return options;
}

/// Calls `open`, and widens the help for a setting that nothing knows.
auto open_with(const Request& request, const Leftovers& left, const auto& open) {
  try {
    return open();
  } catch (const UnknownSetting& unknown) {
    if (!request.overrides.contains(unknown.name)) throw;  // It was written policy.KEY.
    std::vector<std::string> known = left.task_keys;
    known.emplace_back("execute");
    known.insert(known.end(), unknown.known.begin(), unknown.known.end());
    const std::string_view first_key = split(unknown.name, '.').front();
    fail("--set {}: '{}' is no key of {} and no setting of this policy; {}", unknown.name,
         first_key, left.task_name, suggest(first_key, known));
  }
}

std::filesystem::path find_robot_file(const Request& request) {
  if (!request.task.empty()) return request.task;
  const auto carried = controller::carried_robot_file(request.policy);
  if (!carried) {
    fail("{}: this checkpoint carries no {}; give a robot file with --task FILE",
         request.policy.name, task_files::robot);
  }
  print_note(fmt::format("the robot file is {}", carried->string()));
  return *carried;
}

/// Says where a key went that the robot file and the policy both have.
void note_shared_keys(const Overrides& overrides, const Leftovers& left, const Policy& policy) {
  for (const auto& [name, value] : overrides) {
    const std::string key = lower_case(name);
    if (std::ranges::count(left.task_keys, key) > 0 &&
        std::ranges::count(CompiledPolicy::of(policy).settings, key) > 0) {
      print_note(
          fmt::format("--set {0} went to the robot file; for the policy's own '{1}', write --set "
                      "policy.{1}=VALUE",
                      name, key));
    }
  }
}

/// Notes how far each episode's sled ends from the mark, and films the first one's coasting.
class SledWatcher final : public Watcher {
 public:
  SledWatcher(const sled::SledTask& task, std::optional<Film>& film) : task_(task), film_(film) {}

  void after_step(const robot::Score& score) override {
    if (!score.finished) return;
    if (film_ && misses.empty()) {
      for (const std::vector<double>& qpos : task_.coasting()) film_->add_frame(task_, qpos);
    }
    misses.push_back(task_.miss());
  }

  std::vector<double> misses;

 private:
  const sled::SledTask& task_;
  std::optional<Film>& film_;
};

/// Makes the watchers, and only then calls `open`, which gives the agent and its actor.
Summary run(const Request& request, Task& task, const Leftovers& left, const auto& open) {
  std::vector<Watcher*> watchers;
  if (request.supervisor != nullptr) watchers.push_back(request.supervisor);
  std::unique_ptr<Record> record;
  std::optional<Film> film;
  std::optional<Viewer> viewer;
  if (!request.record.empty()) record = Record::open(request.record, task);
  if (record) watchers.push_back(record.get());
  if (!request.video.empty()) watchers.push_back(&film.emplace(request.video, task));
  std::optional<SledWatcher> sled;
  if (const auto* sled_task = dynamic_cast<const sled::SledTask*>(&task))
    watchers.push_back(&sled.emplace(*sled_task, film));

  EpisodeOptions episodes = request.episodes;
  episodes.on_wall_clock = left.timing && left.timing->on_wall_clock;
  if (request.view && episodes.on_wall_clock)
    fail("--view: drawing would make the steps late; leave out clock=wall");
  if (request.view) watchers.push_back(&viewer.emplace(task));
  // Whoever steers a robot does not want it taken away in the middle.
  if (request.view && episodes.steps == 0 && !task.command().empty()) episodes.steps = SIZE_MAX;

  const auto [agent, actor] =
      open_with(request, left, [&] { return open(choose_acting(request, task, left)); });
  if (actor->policy() != nullptr) note_shared_keys(request.overrides, left, *actor->policy());
  Summary summary = run_episodes(task, *agent, episodes, watchers);
  if (actor->scheduler() != nullptr) summary.schedule = actor->scheduler()->statistics();
  if (record) record->finish();
  if (film) film->finish();
  if (sled) summary.misses = std::move(sled->misses);
  return summary;
}

/// Those before `--set`.
sled::Settings find_sled_settings(const Request& request) {
  const std::optional<sled::Settings> carried =
      request.policy.checkpoint ? sled::Settings::carried_by(*request.policy.checkpoint)
                                : std::nullopt;
  if (!request.task.empty()) {
    const sled::Settings plain = carried.value_or(sled::Settings()).in_plain_world();
    if (carried && carried->friction_scale != plain.friction_scale &&
        !request.overrides.contains("friction_scale")) {
      print_note(
          fmt::format("--task sled has friction_scale 1, though this policy was trained with {}",
                      carried->show_friction_scale()));
    }
    return plain;
  }
  const sled::Settings& own = carried.value();
  print_note(fmt::format("the task is the sled, as in training, with friction_scale {}{}",
                         own.show_friction_scale(), own.wrong_image ? " and wrong_image" : ""));
  return own;
}

Summary simulate_sled(const Request& request, const sled::Settings& settings) {
  refuse_log(request, "the sled task");
  if (!request.scene.empty())
    fail("--scene {}: the sled task has a scene of its own; leave this flag out", request.scene);
  Leftovers left{.task_keys = sled::Settings::keys(), .task_name = "the sled task"};
  robot::LayeredKeys given("the sled task");
  // With no schedule, `delay` may be a planner's.
  const bool is_scheduled = request.policy.needs_schedule(request.entry) ||
                            std::ranges::any_of(request.overrides, [](const auto& each) {
                              return lower_case(each.first) == "schedule";
                            });
  YamlNode timing{YamlNode::Kind::map};
  if (is_scheduled) override_value(timing, "schedule", "synchronous");
  for (const auto& [name, value] : request.overrides) {
    if (std::ranges::count(left.task_keys, lower_case(name)) > 0) {
      given.set(name, value);
    } else if (is_scheduled && std::ranges::count(Timing::keys(), lower_case(name)) > 0) {
      override_value(timing, name, value);
    } else {
      robot::add_policy_setting(left.settings, name, value);
    }
  }
  left.timing = Timing::read({timing, left.task_name});
  left.task_keys.emplace_back("schedule");
  sled::SledTask task(settings.changed_by(given));
  if (left.timing) left.timing->rest.resize(task.action_size());  // Its actions are speeds.
  std::optional<ActorAgent> agent;
  return run(request, task, left, [&](const controller::ActorOptions& options) {
    agent.emplace(controller::open_actor(request.policy, task, options),
                  left.timing && left.timing->on_wall_clock);
    return std::pair(&*agent, &agent->actor());
  });
}

Summary simulate_robot(const Request& request) {
  const std::filesystem::path path = find_robot_file(request);
  Overrides overrides = request.overrides;
  if (!robot::RobotFile(path, overrides).root().find("schedule") &&
      request.policy.needs_schedule(request.entry))
    overrides["schedule"] = "synchronous";
  const robot::RobotFile file(path, overrides);
  ControlledRobot robot(file, request.scene);
  Leftovers left{file.policy_settings(), robot::RobotFile::keys(), "a robot file",
                 Timing::read(file.root())};
  std::vector<float> rest = controller::read_rest(file.root(), robot.robot().action);
  if (left.timing) left.timing->rest = std::move(rest);
  Summary summary = run(request, robot, left, [&](const controller::ActorOptions& options) {
    robot.open(request.policy, options, request.log);
    return std::pair(&robot, &robot.actor());
  });
  robot.finish(summary);
  return summary;
}

}  // namespace

void refuse_log(const Request& request, std::string_view task) {
  if (!request.log.empty())
    fail("--log: {} has no robot file, and so no controller to log; use --record", task);
}

Summary simulate(const Request& request) {
  if (request.policy.is_server() && request.task.empty())
    fail("{}: a server carries no task; name one with --task", printable(request.policy.name));
  if (choose_task(request.task, request.policy.checkpoint) == TaskKind::sled)
    return simulate_sled(request, find_sled_settings(request));
  return simulate_robot(request);
}

}  // namespace motoric::sim
