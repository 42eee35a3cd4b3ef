#include "sim/simulate.h"

#include <algorithm>

#include "control/compiled_policy.h"
#include "core/text.h"
#include "sim/film/film.h"
#include "sim/policy_agent.h"
#include "sim/record.h"
#include "sim/robot_task.h"

namespace motoric::sim {
namespace {

Policy open_policy(const Request& request, const Overrides& settings) {
  try {
    return Policy::open(request.checkpoint,
                        {.entry = request.entry, .settings = settings, .expect = request.expect});
  } catch (const UnknownSetting& unknown) {
    if (!request.overrides.contains(unknown.name)) throw;  // It was written policy.KEY.
    std::vector<std::string> known = robot::RobotFile::keys();
    known.insert(known.end(), unknown.known.begin(), unknown.known.end());
    const std::string_view first_key = split(unknown.name, '.').front();
    fail("--set {}: '{}' is no key of a robot file and no setting of this policy; {}", unknown.name,
         first_key, suggest(first_key, known));
  }
}

std::filesystem::path find_robot_file(const Request& request) {
  if (!request.task.empty()) return request.task;
  std::filesystem::path carried = find_carried_robot_file(request.checkpoint);
  print_note(fmt::format("the robot file is {}", carried.string()));
  return carried;
}

/// Says where a key went that the robot file and the policy both have.
void note_shared_keys(const Overrides& overrides, const Policy& policy) {
  for (const auto& [name, value] : overrides) {
    const std::string key = lower_case(name);
    if (std::ranges::count(robot::RobotFile::keys(), key) > 0 &&
        std::ranges::count(CompiledPolicy::of(policy).settings, key) > 0) {
      print_note(
          fmt::format("--set {0} went to the robot file; for the policy's own '{1}', write --set "
                      "policy.{1}=VALUE",
                      name, key));
    }
  }
}

}  // namespace

Summary simulate(const Request& request) {
  const robot::RobotFile file(find_robot_file(request), request.overrides);
  RobotTask task(file, request.scene);

  std::vector<Watcher*> watchers;
  std::optional<Record> record;
  std::optional<Film> film;
  if (!request.record.empty()) watchers.push_back(&record.emplace(request.record));
  if (!request.video.empty()) watchers.push_back(&film.emplace(request.video, task));

  const Policy policy = open_policy(request, file.policy_settings());
  note_shared_keys(request.overrides, policy);
  PolicyAgent agent(
      policy,
      {.threads = request.threads, .sample = request.sample, .seed = request.episodes.seed});
  Summary summary = run_episodes(task, agent, request.episodes, watchers);
  if (record) record->finish();
  if (film) film->finish();
  return summary;
}

}  // namespace motoric::sim
