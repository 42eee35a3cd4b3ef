#include "train/task_source.h"

#include "checkpoint/integrity/hash.h"
#include "core/text.h"
#include "sim/robot_task.h"
#include "train/run_folder.h"

namespace motoric::train {
namespace {

namespace fs = std::filesystem;

/// The recipe's `task`, or else the robot file that the first checkpoint carries.
fs::path find_robot_file(const Context& context) {
  if (fs::path named = context.recipe.path("task"); !named.empty()) return named;
  if (std::error_code absent; context.start) {
    if (fs::path carried = step_folder(*context.start) / "robot.yaml"; fs::exists(carried, absent))
      return carried;
  }
  fail("{}: the key 'task' is missing; give it the name of a robot file",
       context.recipe.file().string());
}

Overrides task_overrides(Recipe& recipe) {
  Overrides overrides = recipe.task_overrides();
  // Brax's name for it.
  if (const auto steps = recipe.optional_count("episode_length", 1, 1'000'000'000);
      steps && recipe.is_given("episode_length")) {
    overrides.try_emplace("episode_steps", std::to_string(*steps));
  }
  return overrides;
}

/// Of the robot file and its scene, wherever they lie.
std::string fingerprint(const sim::CarriedFiles& files) {
  std::string text;
  for (const auto& [name, bytes] : files) {
    for (const std::string_view line : split(bytes, '\n')) {
      if (!line.starts_with("scene:")) text += trim(line);
    }
  }
  return fmt::format("{:016x}", integrity::hash_text(text));
}

}  // namespace

TaskSource open_task(const Context& context) {
  const auto file = std::make_shared<const robot::RobotFile>(find_robot_file(context),
                                                             task_overrides(context.recipe));
  if (!file->root().find("reward"))
    file->root().refuse("there is nothing to learn; add the key 'reward'");
  const auto make = [file] { return std::make_unique<sim::RobotTask>(*file, fs::path()); };
  TaskSource source{make, make, make()->carried_files()};
  context.recipe.record("task", fingerprint(source.files));
  return source;
}

}  // namespace motoric::train
