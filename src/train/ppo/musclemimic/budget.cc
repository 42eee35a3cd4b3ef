#include "train/ppo/musclemimic/budget.h"

#include <nlohmann/json.hpp>

#include "checkpoint/orbax/folder.h"
#include "core/text.h"
#include "kernels/split.h"

namespace motoric::train::ppo::musclemimic {

Budget::Budget(const Context& context, const Settings& settings, std::uint64_t schedule_steps)
    : settings_(settings) {
  if (context.start) read_metadata(*context.start);
  first_ = now_;
  first_schedule_update_ = schedule_steps / settings.optimizer.schedule.steps_per_update;
  if (context.resumed) {
    // The saved total_timesteps is the schedule's span, and not the one that gave this target.
    if (!context.updates && !context.recipe.is_given("total_timesteps"))
      target_ = inherited_target_;
    optim::LiveTree tree;
    describe(tree);
    tree.restore(*context.resumed);
  }
  plan(context);
}

void Budget::read_metadata(const Checkpoint& start) {
  const std::filesystem::path file = orbax::folder_above(start.location()) / "metadata/metadata";
  if (std::error_code absent; !exists(file, absent)) return;
  const Json metadata = read_json_file(file);
  const auto number = [&](const char* key) -> std::optional<double> {
    if (!metadata.contains(key) || metadata[key].is_null()) return std::nullopt;
    if (!metadata[key].is_number() || metadata[key] > max_timesteps) {
      fail(
          "{}: {} is {}, which is no count of a run's progress; correct it, or copy the file again",
          file.string(), key, metadata[key].dump());
    }
    return std::max(0.0, metadata[key].get<double>());
  };
  const auto count = [&](const char* key) {
    return static_cast<std::uint64_t>(number(key).value_or(0));
  };
  now_ = {count("update_number"), count("global_timestep")};
  inherited_target_ = count("target_global_timestep");
  saved_rate_ = number("learning_rate");
}

void Budget::plan(const Context& context) {
  const Recipe& recipe = context.recipe;
  const std::uint64_t per_update = settings_.steps_per_update();
  const std::optional<std::uint64_t> total = settings_.total_timesteps;
  const bool is_fresh = first_.timestep == 0;

  if (context.updates) {
    updates_ = *context.updates;
  } else if (inherited_target_ == 0 && !total) {
    fail("{}: nothing says how long to train; add the key 'updates' or 'total_timesteps'",
         recipe.file().string());
  } else {
    if (target_ == 0) target_ = inherited_target_;
    if (target_ == 0)
      target_ = *total + (settings_.total_timesteps_is_absolute ? 0 : first_.timestep);
    const std::uint64_t left = target_ - std::min(target_, first_.timestep);
    updates_ = is_fresh ? left / per_update : kernels::divide_up(left, per_update);
    if (updates_ > 0 && inherited_target_ > 0 && recipe.is_given("total_timesteps") &&
        total != target_) {
      print_note(
          fmt::format("the run ends at the checkpoint's own target of {} steps, and not by "
                      "total_timesteps; the key 'updates' overrides that",
                      format_count(target_)));
    }
  }
  if (updates_ == 0 && is_fresh) {
    recipe.refuse("total_timesteps",
                  fmt::format("one update takes {} steps; give at least that many",
                              format_count(per_update)));
  } else if (updates_ == 0) {
    fail(
        "{}: has had all the {} steps that its run was to take; say how much more to train, with "
        "the key 'updates'",
        context.start->location().string(), format_count(target_));
  }

  // A schedule that begins with this run spans it, unless the recipe gives it a longer life.
  const bool is_new_schedule = first_schedule_update_ == 0;
  horizon_ =
      total && (!is_new_schedule || recipe.is_given("total_timesteps")) ? *total / per_update : 0;
  if (is_new_schedule || !total) horizon_ = std::max(horizon_, first_schedule_update_ + updates_);
  if (settings_.optimizer.schedule.kind == optim::Schedule::Kind::linear &&
      first_schedule_update_ + updates_ > horizon_) {
    fail(
        "{}: the rate falls to zero at update {}, the run stands at {}, and {} more would take it "
        "below; set reset_lr_schedule_on_resume to true, or anneal_lr to false, or raise "
        "total_timesteps",
        recipe.file().string(), horizon_, first_schedule_update_, updates_);
  }
  target_ = std::max(
      {target_, inherited_target_,
       first_.timestep + (is_new_schedule && context.updates ? horizon_ : updates_) * per_update});
}

void Budget::count_update() {
  ++now_.update;
  now_.timestep += settings_.steps_per_update();
}

std::string Budget::format_metadata(std::int64_t optimizer_steps, double rate) const {
  return nlohmann::ordered_json{
      {"step", optimizer_steps},
      {"update_number", now_.update},
      {"global_timestep", now_.timestep},
      {"target_global_timestep", target_},
      {"learning_rate", rate},
      {"num_envs", settings_.num_envs},
      {"num_steps", settings_.num_steps},
      {"num_minibatches", settings_.num_minibatches},
      {"update_epochs", settings_.update_epochs},
      {"schema_version", "2.2"},
      {"algo_version", "PPOJax_v1"},
      {"backend", "mujoco"},
      {"env_name", settings_.normalize_env ? "NormalizeVecReward" : "VecEnv"},
  }
      .dump();
}

void Budget::describe(optim::LiveTree& tree) {
  tree.add(optim::path_of("origin/update"), first_.update);
  tree.add(optim::path_of("origin/timestep"), first_.timestep);
  tree.add(optim::path_of("origin/schedule_update"), first_schedule_update_);
  tree.add(optim::path_of("origin/target_timestep"), inherited_target_);
}

}  // namespace motoric::train::ppo::musclemimic
