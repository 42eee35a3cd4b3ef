#include "train/task_source.h"

#include <nlohmann/json.hpp>

#include "checkpoint/integrity/hash.h"
#include "core/text.h"
#include "sim/myo/task.h"
#include "sim/robot_task.h"
#include "sim/sled/task.h"
#include "sim/task_choice.h"

namespace motoric::train {
namespace {

namespace fs = std::filesystem;

/// The recipe's `task`, or else the robot file that the first checkpoint carries.
fs::path find_robot_file(const Context& context) {
  if (fs::path named = context.recipe.path("task"); !named.empty()) return named;
  if (context.start) {
    if (std::optional<fs::path> carried = controller::carried_robot_file(*context.start)) {
      if (!context.resumed)
        print_note(
            fmt::format("the robot file is {}; the key 'task' names another", carried->string()));
      return *carried;
    }
  }
  fail("{}: the key 'task' is missing; give it the name of a robot file, sled or myofullbody",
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

TaskSource open_myofullbody(const Context& context) {
  namespace myo = sim::myo;
  Recipe& recipe = context.recipe;
  recipe.path("task");
  if (context.family == "brax_ppo") {
    recipe.refuse("family",
                  "Brax's checkpoints have no place for the settings of myofullbody; choose "
                  "mlp_ppo, residual_ppo or recurrent_ppo");
  }
  fs::path scene = recipe.path("scene");
  for (const auto& [name, value] : recipe.task_overrides()) {
    if (lower_case(name) != "scene")
      fail("--set {}: this is a robot file's key, and the task myofullbody has no such file", name);
    scene = parse_yaml(value, "--set " + name).text;
  }
  if (context.start) recipe.fall_back_on(myo::saved_config_path(*context.start));

  myo::KeyReader reader(recipe.keys());
  const auto world = std::make_shared<const myo::World>(myo::Config(reader), scene);
  recipe.adopt(reader.resolved(), reader.known());
  recipe.record("task", "myofullbody " + world->body.version());
  recipe.record("clips_digest", world->clips.digest());
  recipe.allow_change({"clips"});
  print_note(world->describe());
  return {[world] { return std::make_unique<myo::MimicTask>(world, myo::Purpose::training); },
          [world] { return std::make_unique<myo::MimicTask>(world, myo::Purpose::evaluation); }};
}

/// Those before the recipe's.
sim::sled::Settings find_sled_settings(const Context& context) {
  using sim::sled::Settings;
  const auto carried = context.start ? Settings::carried_by(*context.start) : std::nullopt;
  const Settings settings = carried.value_or(Settings());
  return context.recipe.is_given("task") ? settings.in_plain_world() : settings;
}

TaskSource open_sled(Recipe& recipe, const sim::sled::Settings& defaults) {
  namespace sled = sim::sled;
  recipe.path("task");
  for (const auto& [name, value] : recipe.task_overrides())
    fail("--set {}: this is a robot file's key, and the sled task has no such file", name);
  const sled::Settings settings = defaults.changed_by(recipe.keys());
  recipe.adopt(settings.to_json(), sled::Settings::keys());
  recipe.record("task", "sled");
  return {[settings] { return std::make_unique<sled::SledTask>(settings, sled::Ending::predict); },
          [settings] { return std::make_unique<sled::SledTask>(settings, sled::Ending::coast); },
          settings.carried_files()};
}

}  // namespace

TaskSource open_task(const Context& context) {
  const sim::TaskKind kind =
      sim::choose_task(context.recipe.given({"task"})["task"], context.start);
  if (kind == sim::TaskKind::sled) return open_sled(context.recipe, find_sled_settings(context));
  // A recipe for the sled serves another task once the sled's keys are set to null.
  Recipe::Names unset = sim::sled::Settings::keys();
  std::erase_if(unset, [&](const std::string& key) { return context.recipe.is_given(key); });
  context.recipe.adopt(Json::object(), unset);
  if (kind == sim::TaskKind::myofullbody) return open_myofullbody(context);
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
