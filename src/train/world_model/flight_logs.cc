#include "train/world_model/flight_logs.h"

#include "checkpoint/io/disk.h"
#include "checkpoint/orbax/folder.h"
#include "controller/logged_sight.h"
#include "core/text.h"
#include "sim/episode_log.h"

namespace motoric::train::world_model {
namespace {

std::vector<std::filesystem::path> find_logs(const std::filesystem::path& data) {
  if (!orbax::is_folder(data))
    return flight::is_log_name(data) ? std::vector{data} : std::vector<std::filesystem::path>();
  std::vector<std::filesystem::path> logs;
  std::string other;
  for (const std::string& name : orbax::list_folder(data)) {
    if (name.starts_with('.')) continue;
    const std::string ending = lower_case(std::filesystem::path(name).extension().string());
    if (flight::is_log_name(name)) logs.push_back(data / name);
    if (ending == ".hdf5" || ending == ".h5" || orbax::is_folder(data / name)) other = name;
  }
  if (!logs.empty() && !other.empty()) {
    fail("{}: holds '{}' beside its logs, and that would be left out; move it, or them",
         data.string(), other);
  }
  return logs;
}

/// An episode ends wherever the policy was started anew, or a step was lost.
void write_episodes(const std::filesystem::path& source, const std::filesystem::path& target) {
  const flight::LogReader log(source);
  controller::LoggedSight sight(log.manifest());
  sim::EpisodeLog episodes(target, sight, data::make_system("robot", sim::columns_of(sight)), true);
  std::size_t steps = 0;
  log.each_step([&](const flight::LoggedStep& step) {
    for (std::size_t i = 0; i < step.images.size(); ++i) {
      const robot::Camera& camera = sight.cameras()[i];
      if (camera.kind != robot::Camera::Kind::colour || !step.images[i].empty()) continue;
      fail("{}: step {} has no image from '{}'; log a policy that looks at every step",
           source.string(), step.step, camera.name);
    }
    if (step.is_first || step.lost > 0) episodes.end_episode(false);
    sight.show(step);
    episodes.before_step(step.action);
    episodes.after_step();
    ++steps;
  });
  if (steps == 0) fail("{}: no policy ran in it; leave this log out", source.string());
  episodes.commit();
}

}  // namespace

std::filesystem::path episodes_of_logs(const std::filesystem::path& data,
                                       const std::filesystem::path& work_folder) {
  const std::vector<std::filesystem::path> logs = find_logs(data);
  if (logs.empty()) return data;
  remove_quietly(work_folder);
  ensure_folder(work_folder);
  for (const std::filesystem::path& log : logs)
    write_episodes(log, work_folder / (log.filename().string() + ".hdf5"));
  return work_folder;
}

}  // namespace motoric::train::world_model
