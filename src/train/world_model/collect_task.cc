#include "train/world_model/collect_task.h"

#include <algorithm>

#include "core/text.h"
#include "sim/myo/config.h"
#include "sim/robot_task.h"

namespace motoric::train::world_model {
namespace {

namespace fs = std::filesystem;
using robot::RobotFile;
using Terms = std::vector<YamlNode>;

Terms terms_of(const RobotFile& file, std::string_view key) {
  const YamlNode* const list = file.tree().find(key);
  return list != nullptr ? list->children : Terms();
}

/// The controller takes [proprioception, height map, command].
Terms in_controllers_order(const Terms& terms) {
  const auto rank = [](const YamlNode& term) {
    if (term.find("history") != nullptr) return 0;
    const std::string kind = lower_case(term.find("term")->text);
    return kind == "command" ? 2 : kind == "height_map" ? 1 : 0;
  };
  Terms ordered;
  for (const int wanted : {0, 1, 2}) {
    std::ranges::copy_if(terms, std::back_inserter(ordered),
                         [&](const YamlNode& term) { return rank(term) == wanted; });
  }
  return ordered;
}

/// An expert's terms as a critic's, which have no noise.
Terms as_critics(const RobotFile& expert) {
  Terms terms = terms_of(expert, "observation");
  for (YamlNode& term : terms)
    std::erase_if(term.children, [](const YamlNode& key) { return key.key == "noise"; });
  std::ranges::copy(terms_of(expert, "critic_observation"), std::back_inserter(terms));
  return terms;
}

/// Puts `terms` in the place of a key, and of any overrides of it.
void replace(Overrides& overrides, const std::string& key, Terms terms) {
  std::erase_if(overrides, [&](const auto& given) {
    return robot::is_at_or_below(lower_case(given.first), key);
  });
  overrides[key] = format_yaml({.kind = YamlNode::Kind::list, .children = std::move(terms)});
}

CollectionTask open_robot_task(const fs::path& path, const std::optional<fs::path>& experts_path,
                               Overrides overrides) {
  const RobotFile given(path, overrides);
  if (!given.root().find("reward"))
    given.root().refuse("a world model learns to predict rewards; add the key 'reward'");
  const sim::RobotTask as_given(given, {});  // so that a mistake is reported with its line
  const RobotFile expert(experts_path.value_or(path), experts_path ? Overrides() : overrides);
  for (const RobotFile* file : {&given, &expert}) {
    if (const auto history = file->root().find("observation_history"))
      history->refuse("episodes cannot be collected with this key; give each term its own history");
  }
  const sim::RobotTask experts_task(expert, {});

  replace(overrides, "observation", in_controllers_order(terms_of(given, "observation")));
  const sim::RobotTask models_task(RobotFile(path, overrides), {});
  replace(overrides, "critic_observation", as_critics(expert));
  const auto both = std::make_shared<const RobotFile>(path, overrides);
  return {[both] { return std::make_unique<sim::RobotTask>(*both, fs::path()); },
          {models_task.policy_size(), experts_task.policy_size(), experts_task.width()},
          robot::read_bounds(given.root().at("action"), "clip", as_given.action_size()),
          models_task.carried_files()};
}

/// With the settings that the expert was trained with. Each clips its actions to ±1.
CollectionTask open_built_in_task(const Context& context, const Checkpoint& expert) {
  Overrides keys = context.recipe.task_overrides();
  keys.merge(context.recipe.given({"task"}));
  Recipe recipe({}, keys);
  const TaskSource source = open_task({.recipe = recipe, .start = expert, .team = context.team});
  const std::unique_ptr<sim::Task> task = source.make();
  return {source.make,
          {0, task->policy_size(), task->width()},
          {robot::Values(task->action_size(), -1), robot::Values(task->action_size(), 1)},
          source.files};
}

}  // namespace

CollectionTask open_collection_task(const Collection& collection, const Context& context,
                                    const Checkpoint& expert) {
  const std::optional<fs::path> carried = sim::carried_robot_file(expert);
  const Overrides named = context.recipe.given({"task"});
  const bool is_built_in = named.empty() ? !carried
                                         : sim::myo::is_task_name(named.at("task")) ||
                                               lower_case(named.at("task")) == "sled";
  if (is_built_in) return open_built_in_task(context, expert);
  return open_robot_task(named.empty() ? *carried : collection.task, carried,
                         context.recipe.task_overrides());
}

}  // namespace motoric::train::world_model
