#include "train/world_model/collect_task.h"

#include <algorithm>

#include "core/text.h"
#include "sim/robot_task.h"
#include "sim/task_choice.h"

namespace motoric::train::world_model {
namespace {

namespace fs = std::filesystem;
using robot::RobotFile;
using Terms = std::vector<YamlNode>;

Terms terms_of(const RobotFile& file, std::string_view key) {
  const YamlNode* const list = file.tree().find(key);
  return list != nullptr ? list->children : Terms();
}

std::string kind_of(const YamlNode& term) { return lower_case(term.find("term")->text); }

/// The controller takes [proprioception, height map, command].
Terms in_controllers_order(const Terms& terms) {
  const auto rank = [](const YamlNode& term) {
    if (term.find("history") != nullptr) return 0;
    const std::string kind = kind_of(term);
    return kind == "command" ? 2 : kind == "height_map" ? 1 : 0;
  };
  Terms ordered;
  for (const int wanted : {0, 1, 2}) {
    std::ranges::copy_if(terms, std::back_inserter(ordered),
                         [&](const YamlNode& term) { return rank(term) == wanted; });
  }
  return ordered;
}

/// An expert's terms as a critic's, which have no noise and no cameras.
Terms as_critics(const RobotFile& expert) {
  Terms terms = terms_of(expert, "observation");
  std::erase_if(terms, [](const YamlNode& term) { return kind_of(term).ends_with("_camera"); });
  for (YamlNode& term : terms)
    std::erase_if(term.children, [](const YamlNode& key) { return key.key == "noise"; });
  std::ranges::copy(terms_of(expert, "critic_observation"), std::back_inserter(terms));
  return terms;
}

/// A robot file in which some keys are replaced.
class Variant {
 public:
  Variant(const fs::path& path, Overrides overrides)
      : original_(path, {}), overrides_(std::move(overrides)) {}

  /// Null removes the key.
  void set(const std::string& key, const YamlNode* value) {
    std::erase_if(overrides_, [&](const auto& given) {
      return robot::is_at_or_below(lower_case(given.first), key);
    });
    if (value != nullptr || original_.root().find(key))
      overrides_[key] = value != nullptr ? format_yaml(*value) : "null";
  }

  void set(const std::string& key, Terms terms) {
    const YamlNode list{.kind = YamlNode::Kind::list, .children = std::move(terms)};
    set(key, &list);
  }

  std::shared_ptr<const RobotFile> file() const {
    return std::make_shared<const RobotFile>(original_.path(), overrides_);
  }

 private:
  RobotFile original_;
  Overrides overrides_;
};

/// The expert's actions, and some of its observations, would mean something else.
void note_differences(const RobotFile& given, const RobotFile& expert) {
  std::vector<std::string> keys;
  for (const char* key : {"control_period", "joints", "action", "gait"}) {
    const auto text_in = [&](const RobotFile& file) {
      const YamlNode* const value = file.tree().find(key);
      return value != nullptr ? format_yaml(*value) : "";
    };
    if (text_in(given) != text_in(expert)) keys.emplace_back(key);
  }
  if (keys.empty()) return;
  print_note(fmt::format("{}: differs in {} from {}, so the expert may act badly", given.path(),
                         join(keys), expert.path()));
}

CollectionTask open_robot_task(const fs::path& path, const std::optional<fs::path>& experts_path,
                               const Overrides& overrides) {
  const RobotFile given(path, overrides);
  if (!given.root().find("reward"))
    given.root().refuse("a world model learns to predict rewards; add the key 'reward'");
  const sim::RobotTask as_given(given, {});  // so that a mistake is reported with its line
  const RobotFile expert(experts_path.value_or(path), experts_path ? Overrides() : overrides);
  note_differences(given, expert);

  Variant for_expert(path, overrides);
  for (const char* key :
       {"observation", "observation_history", "critic_observation", "noise_level"})
    for_expert.set(key, expert.tree().find(key));
  const robot::Robot seen = sim::RobotTask(*for_expert.file(), {}).robot();

  Variant for_model(path, overrides);
  for_model.set("observation", in_controllers_order(terms_of(given, "observation")));
  for_model.set("observation_history", nullptr);  // a world model keeps its own
  sim::CarriedFiles files = sim::RobotTask(*for_model.file(), {}).carried_files();
  for_model.set("critic_observation", as_critics(expert));
  return {[both = for_model.file()] { return std::make_unique<sim::RobotTask>(*both, fs::path()); },
          {seen.frame_size(), seen.width() - seen.observation_size(), seen.observation_history},
          std::move(files)};
}

/// With the settings that the expert was trained with, unless the recipe changes them.
CollectionTask open_built_in_task(const Collection& collection, const Context& context,
                                  const Checkpoint& expert) {
  Overrides keys = collection.task_overrides;
  keys.merge(context.recipe.given({"task"}));
  keys.insert(collection.sled_settings.begin(), collection.sled_settings.end());
  Recipe recipe({}, keys);
  const TaskSource source = open_task({.recipe = recipe, .start = expert, .team = context.team});
  const std::unique_ptr<sim::Task> task = source.make();
  return {source.make, {task->policy_size(), task->width() - task->policy_size()}, source.files};
}

}  // namespace

void ExpertView::observe(std::span<const float> observation, std::vector<float>& seen) const {
  const std::span<const float> frame = observation.last(frame_size + critic_size).first(frame_size);
  if (seen.empty()) {
    seen.resize(width());
    for (std::size_t i = 0; i < history.length && !history.starts_with_zeros; ++i)
      std::ranges::copy(frame, &seen[i * frame_size]);
  }
  const auto step = static_cast<std::ptrdiff_t>(frame_size);
  const std::span<float> frames = std::span(seen).first(policy_size());
  std::ranges::copy(frame, history.newest_first
                               ? std::shift_right(frames.begin(), frames.end(), step) - step
                               : std::shift_left(frames.begin(), frames.end(), step));
  std::ranges::copy(observation.last(critic_size), seen.data() + policy_size());
}

CollectionTask open_collection_task(const Collection& collection, const Context& context,
                                    const Checkpoint& expert) {
  const std::optional<fs::path> carried = controller::carried_robot_file(expert);
  const std::string named = context.recipe.given({"task"})["task"];
  const sim::TaskKind kind = sim::choose_task(named, expert);
  if (kind != sim::TaskKind::sled && !collection.sled_settings.empty()) {
    context.recipe.refuse(collection.sled_settings.begin()->first,
                          "this is a setting of the sled task; leave it out");
  }
  if (kind != sim::TaskKind::robot_file) return open_built_in_task(collection, context, expert);
  if (named.empty() && !carried) {
    context.recipe.refuse("task", fmt::format("is missing, and {} carries no robot file; name one",
                                              expert.location().string()));
  }
  return open_robot_task(named.empty() ? *carried : collection.task, carried,
                         collection.task_overrides);
}

}  // namespace motoric::train::world_model
