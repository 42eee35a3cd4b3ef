#include "train/world_model/expert.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#include "checkpoint/orbax/folder.h"
#include "core/text.h"
#include "models/model.h"
#include "train/run_folder.h"

namespace motoric::train::world_model {
namespace {

namespace fs = std::filesystem;

/// The entries that act and judge.
struct Entries {
  std::string actor;
  std::string critic;
};

Entries entries_of(const Checkpoint& expert) {
  const std::optional<models::Model> model = models::recognise(expert);
  if (model && model->family == "distill") return {"teacher", "teacher"};
  if (model && model->family.ends_with("_ppo")) return {"act", "value"};
  fail("{}: is {}, and no expert; give --from a run of PPO, or a teacher",
       expert.location().string(), model ? "of the family " + model->family : "of no known family");
}

/// Evenly spread over those that may be used, with the oldest among them.
std::vector<fs::path> earlier_steps(const fs::path& expert, const Collection& collection) {
  if (collection.expert_share == 1) return {};
  const std::optional<orbax::StepName> name = orbax::parse_step_name(expert.filename().string());
  std::vector<fs::path> all;
  for (const orbax::Step& step : orbax::list_steps(orbax::folder_above(expert))) {
    if (name && step.name.prefix == name->prefix && step.name.number < name->number &&
        static_cast<double>(step.name.number) <=
            collection.earlier_until * static_cast<double>(name->number)) {
      all.push_back(step.folder);
    }
  }
  if (all.empty()) {
    fail(
        "{}: its run has no earlier checkpoint{}, from which a world model learns what mistakes "
        "cost; train it with a larger max_checkpoints_to_keep, or set collect.expert_share to 1",
        expert.string(), collection.earlier_until < 1 ? " within collect.earlier_until" : "");
  }
  std::vector<fs::path> chosen(std::min<std::size_t>(all.size(), collection.earlier_checkpoints));
  for (std::size_t i = 0; i < chosen.size(); ++i) chosen[i] = all[i * all.size() / chosen.size()];
  return chosen;
}

/// Brax multiplies rewards by a constant, and MuscleMimic divides them by the returns' deviation.
double find_value_scale(const fs::path& step) {
  if (!open_resume_item(step)) {
    print_note(
        fmt::format("{}: its critic is taken to predict the task's own rewards; if those "
                    "were scaled or normalised in training, give collect.value_scale",
                    step.string()));
    return 1;
  }
  const RunFolder::Earlier run = RunFolder::Earlier::open(step);
  const Json recipe = parse_json(run.recipe, run.resume.location().string());
  if (const auto scaling = recipe.find("reward_scaling");
      scaling != recipe.end() && scaling->is_number()) {
    return 1 / scaling->get<double>();
  }
  if (recipe.contains("normalize_env") && recipe["normalize_env"] == true) {
    for (const Leaf& leaf : run.resume.leaves()) {
      if (join_path(leaf.path) == "rewards/variance" && element_count(leaf.shape) == 1)
        return std::sqrt(to_float32(run.resume.read(leaf)).floats()[0] + 1e-8);
    }
  }
  return 1;
}

std::size_t size_of(const Port& port) { return port.shape.back().size; }

}  // namespace

Experts::Experts(const Collection& collection, const Checkpoint& expert)
    : steps{step_folder(expert)},
      critic(Policy::open(expert.location(), {.entry = entries_of(expert).critic})),
      value_scale(collection.value_scale ? *collection.value_scale : find_value_scale(steps[0])) {
  std::ranges::copy(earlier_steps(steps[0], collection), std::back_inserter(steps));
  // The critic has given any notes.
  const PolicyOptions options{.entry = entries_of(expert).actor,
                              .on_note = [](std::string_view) {}};
  for (const fs::path& step : steps)
    actors.push_back(Policy::open(actors.empty() ? expert.location() : step, options));
}

void Experts::check(const ExpertView& view, std::size_t action_size) const {
  const auto check_inputs = [&](const Policy& policy, const fs::path& step) {
    std::size_t size = 0;
    for (const Port& input : policy.inputs())
      size += input.role == Port::Role::data ? size_of(input) : 0;
    if (size == view.policy_size() || size == view.width()) return;
    fail(
        "{}: its entry '{}' takes {} values, but the task shows {}, or {} with the critic's terms; "
        "give the task that it was trained on",
        step.string(), policy.entry(), size, view.policy_size(), view.width());
  };
  check_inputs(critic, steps[0]);
  for (std::size_t i = 0; i < actors.size(); ++i) {
    check_inputs(actors[i], steps[i]);
    if (actors[i].action_size() == action_size) continue;
    fail("{}: gives {} actions, but the task takes {}; give the task that it was trained on",
         steps[i].string(), actors[i].action_size(), action_size);
  }
}

Advisor::Advisor(const Policy& policy, const std::string& output)
    : runner_(policy), output_(output.empty() ? policy.outputs()[0].name : output) {
  for (const Port& input : policy.inputs()) {
    if (input.role == Port::Role::data) inputs_.push_back(runner_.input(input.name));
  }
}

std::span<const float> Advisor::operator()(std::span<const float> observation) {
  for (const std::span<float> input : inputs_) {
    std::ranges::copy(observation.first(input.size()), input.begin());
    observation = observation.subspan(input.size());
  }
  return runner_.step() == Status::ok ? runner_.output(output_) : std::span<const float>();
}

}  // namespace motoric::train::world_model
