#include "sim/simulate.h"

#include <algorithm>

#include "chunks/sources.h"
#include "control/compiled_policy.h"
#include "core/text.h"
#include "models/model.h"
#include "sim/chunk_agent.h"
#include "sim/film/film.h"
#include "sim/policy_agent.h"
#include "sim/record.h"
#include "sim/robot_task.h"
#include "sim/sled/task.h"
#include "wire/api_key.h"

namespace motoric::sim {
namespace {

/// What a task leaves of `--set`, and what to say of a key that nothing knows.
struct Leftovers {
  Overrides settings;
  std::vector<std::string> task_keys;
  std::string_view task_name;
  std::optional<Timing> timing;
  std::vector<float> rest;  ///< the action that holds the robot still, if there is one
};

/// Takes out the one setting that is the agent's own; 0 if it is not there.
std::size_t take_execute(Overrides& settings) {
  if (!settings.contains("execute")) return 0;
  const std::size_t rows = Settings(settings).count({"execute", std::nullopt, "1"}, 1, 4096);
  settings.erase("execute");
  return rows;
}

/// Calls `open` with the policy's options.
auto open_with(const Request& request, const Leftovers& left, const auto& open) {
  try {
    return open({.entry = request.entry, .settings = left.settings, .expect = request.expect});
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
  std::filesystem::path carried = find_carried_robot_file(request.checkpoint);
  print_note(fmt::format("the robot file is {}", carried.string()));
  return carried;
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

  void before_step(std::size_t /*episode*/, const Task& /*task*/,
                   std::span<const float> /*observation*/,
                   std::span<const float> /*action*/) override {}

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

/// Whether the policy can act in no other way.
bool needs_schedule(const Request& request) {
  return chunks::is_url(request.checkpoint) ||
         chunks::takes_observation(request.checkpoint, {request.entry});
}

Summary run_policy(const Request& request, Task& task, const Leftovers& left, std::size_t execute,
                   std::span<Watcher* const> watchers) {
  const Policy policy = open_with(request, left, [&](const PolicyOptions& options) {
    return CompiledPolicy::open(request.checkpoint, options, example_of(task, request.entry));
  });
  note_shared_keys(request.overrides, left, policy);
  PolicyAgent agent(
      policy, {.threads = request.threads, .sample = request.sample, .seed = request.episodes.seed},
      &task, std::max<std::size_t>(execute, 1));
  return run_episodes(task, agent, request.episodes, watchers);
}

Summary run_scheduled(const Request& request, Task& task, const Leftovers& left,
                      std::size_t execute, std::span<Watcher* const> watchers) {
  const Timing& timing = left.timing.value();
  ChunkSourceOptions options{.schedule = timing.schedule,
                             .threads = request.threads,
                             .sample = request.sample,
                             .seed = request.episodes.seed,
                             .state_size = task.policy_size()};
  for (const std::size_t index : find_cameras(task, robot::Camera::Kind::colour))
    options.cameras.push_back({task.cameras()[index].rows, task.cameras()[index].columns});
  if (chunks::is_url(request.checkpoint)) options.api_key = wire::read_api_key({}).value_or("");
  chunks::Source source = open_with(request, left, [&](const PolicyOptions& policy) {
    options.policy = policy;
    return chunks::open_source(request.checkpoint, options, example_of(task, request.entry));
  });

  ChunkAgent agent("the policy", std::move(source), task, timing, left.rest, execute);
  EpisodeOptions episodes = request.episodes;
  episodes.on_wall_clock = timing.on_wall_clock;
  Summary summary = run_episodes(task, agent, episodes, watchers);
  summary.schedule = agent.statistics();
  return summary;
}

Summary run(const Request& request, Task& task, Leftovers left) {
  std::vector<Watcher*> watchers;
  std::unique_ptr<Record> record;
  std::optional<Film> film;
  if (!request.record.empty()) record = Record::open(request.record, task);
  if (record) watchers.push_back(record.get());
  if (!request.video.empty()) watchers.push_back(&film.emplace(request.video, task));
  std::optional<SledWatcher> sled;
  if (const auto* sled_task = dynamic_cast<const sled::SledTask*>(&task))
    watchers.push_back(&sled.emplace(*sled_task, film));

  const std::size_t execute = take_execute(left.settings);
  Summary summary =
      (left.timing ? run_scheduled : run_policy)(request, task, left, execute, watchers);
  if (record) record->finish();
  if (film) film->finish();
  if (sled) summary.misses = std::move(sled->misses);
  return summary;
}

/// Those before `--set`, if the request names the sled, or names no task and the checkpoint was
/// trained on it.
std::optional<sled::Settings> find_sled(const Request& request) {
  if (!request.task.empty() && !sled::is_task_name(request.task)) return std::nullopt;
  if (chunks::is_url(request.checkpoint)) return sled::Settings();
  // Opening the policy gives the same notes.
  const std::optional<sled::Settings> carried = sled::Settings::carried_by(
      models::open_checkpoint(request.checkpoint, [](std::string_view) {}));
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
  if (carried) {
    print_note(fmt::format("the task is the sled, as in training, with friction_scale {}{}",
                           carried->show_friction_scale(),
                           carried->wrong_image ? " and wrong_image" : ""));
  }
  return carried;
}

Summary simulate_sled(const Request& request, const sled::Settings& settings) {
  if (!request.scene.empty())
    fail("--scene {}: the sled task has a scene of its own; leave this flag out", request.scene);
  Leftovers left{.task_keys = sled::Settings::keys(), .task_name = "the sled task"};
  robot::LayeredKeys given("the sled task");
  // With no schedule, `delay` may be a planner's.
  const bool is_scheduled =
      needs_schedule(request) || std::ranges::any_of(request.overrides, [](const auto& each) {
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
  left.rest.resize(task.action_size());  // Its actions are speeds.
  return run(request, task, std::move(left));
}

/// Empty if holding is to repeat the last action.
std::vector<float> read_rest(const robot::Field& root, const robot::Action& action) {
  using enum robot::Action::Type;
  const std::size_t zeros = action.type == increment || action.type == torque ? action.size() : 0;
  const robot::Values rest = root.numbers_or("rest", action.size(), robot::Values(zeros));
  return {rest.begin(), rest.end()};
}

Summary simulate_robot(Request request) {
  const robot::RobotFile file(find_robot_file(request), request.overrides);
  RobotTask task(file, request.scene);
  if (!file.root().find("schedule") && needs_schedule(request)) {
    request.task = file.path();
    request.overrides["schedule"] = "synchronous";
    return simulate_robot(std::move(request));
  }
  return run(request, task,
             {file.policy_settings(), robot::RobotFile::keys(), "a robot file",
              Timing::read(file.root()), read_rest(file.root(), task.robot().action)});
}

}  // namespace

Summary simulate(const Request& request) {
  if (chunks::is_url(request.checkpoint) && request.task.empty())
    fail("{}: a server carries no task; name one with --task", printable(request.checkpoint));
  if (const std::optional<sled::Settings> settings = find_sled(request))
    return simulate_sled(request, *settings);
  return simulate_robot(request);
}

}  // namespace motoric::sim
