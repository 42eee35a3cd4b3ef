#include "train/ppo/musclemimic/settings.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "core/text.h"
#include "nn/layers.h"
#include "sim/myo/config.h"

namespace motoric::train::ppo::musclemimic {
namespace {

using optim::Schedule;

Architecture read_architecture(Recipe& recipe, const std::string& family) {
  Architecture net{recipe.sizes("actor_hidden_layers", std::nullopt)};
  net.critic_layers = recipe.sizes("critic_hidden_layers", net.actor_layers);
  net.has_layer_norm = recipe.flag("use_layernorm", true);
  net.has_gates = recipe.word("residual_type", "gated", {"gated", "fixed"}) == "gated";
  net.gate = recipe.number("residual_gate_init", -2, -huge, huge);
  net.rnn_state = recipe.count("rnn_hidden_size",
                               net.actor_layers.empty() ? 64 : net.actor_layers[0], 1, 1 << 16);
  net.rnn_input = recipe.count("rnn_input_size", net.rnn_state, 1, 1 << 16);
  const bool is_residual = family == "residual_ppo";
  if (recipe.flag("use_residual", is_residual) != is_residual && recipe.is_given("use_residual")) {
    recipe.refuse("use_residual",
                  fmt::format("this contradicts the family {}; leave it out", family));
  }
  return net;
}

Overrides read_model(const Context& context, const Spaces& spaces, bool is_recurrent) {
  Recipe& recipe = context.recipe;
  Recipe::Names activations = nn::Activation::names();
  std::erase(activations, "mish");
  const bool hides_terms = !context.start && spaces.width > spaces.policy;
  Overrides model{
      {"activation", recipe.word("activation", "silu", activations)},
      {"layernorm_eps", fmt::format("{}", recipe.number("layernorm_eps", 1e-5, tiny, huge))},
      {"actor_obs_ind",
       recipe.text("actor_obs_ind", hides_terms ? fmt::format("0:{}", spaces.policy) : "all")},
      {"critic_obs_ind", recipe.text("critic_obs_ind", "all")}};
  for (const char* key : {"actor_obs_ind", "critic_obs_ind"}) {
    if (!context.start && recipe.is_given(key)) {
      recipe.refuse(key,
                    "this is for a checkpoint from elsewhere; give the critic's own terms in the "
                    "robot file's critic_observation");
    }
  }
  if (is_recurrent) {
    model["rnn_input_activation"] = fmt::format("{}", recipe.flag("rnn_input_activation", true));
    model["rnn_skip"] = fmt::format("{}", recipe.flag("rnn_skip", false));
  }
  return model;
}

optim::OptimizerSettings read_optimizer(const Context& context) {
  Recipe& recipe = context.recipe;
  const auto saved = context.start ? optim::Optimizer::recognise(*context.start) : std::nullopt;
  optim::OptimizerSettings settings;
  settings.max_gradient_norm = recipe.number("max_grad_norm", 1, tiny, huge);

  Schedule& schedule = settings.schedule;
  schedule.peak = recipe.number("lr", std::nullopt, 0, huge);
  const bool anneals = recipe.flag("anneal_lr", saved && saved->has_schedule);
  const std::string kind =
      recipe.word("lr_schedule_type", "linear", {"linear", "warmup_cosine", "warmup_hold_cosine"});
  schedule.kind = !anneals                  ? Schedule::Kind::constant
                  : kind == "linear"        ? Schedule::Kind::linear
                  : kind == "warmup_cosine" ? Schedule::Kind::warmup_cosine
                                            : Schedule::Kind::warmup_hold_cosine;
  schedule.warmup = recipe.optional_count("warmup_steps", 0, max_timesteps);
  schedule.floor = recipe.number("min_lr_ratio", 0, 0, 1);
  schedule.hold = recipe.number("hold_fraction", 0.5, 0, 1);

  const bool is_muon = recipe.word("optimizer_type", saved && saved->is_muon ? "muon" : "adamw",
                                   {"adamw", "muon"}) == "muon";
  const double adamw_decay = recipe.number("weight_decay", 0, 0, huge);
  const double muon_adam_decay = recipe.number("muon_config.adam_weight_decay", 0, 0, huge);
  const optim::OptimizerSettings::Muon muon{recipe.number("muon_config.beta", 0.95, 0, 0.99999),
                                            recipe.flag("muon_config.nesterov", true),
                                            recipe.count("muon_config.ns_steps", 5, 1, 100),
                                            recipe.flag("muon_config.adaptive", false),
                                            recipe.number("muon_config.weight_decay", 0, 0, huge)};
  if (is_muon) settings.muon = muon;
  settings.adam_epsilon = is_muon ? 1e-8 : 1e-5;
  settings.adam_weight_decay = is_muon ? muon_adam_decay : adamw_decay;
  if (is_muon && adamw_decay > 0 && recipe.is_given("weight_decay")) {
    print_note(
        "weight_decay is AdamW's; Muon's are muon_config.weight_decay and "
        "muon_config.adam_weight_decay");
  }
  return settings;
}

void read_evaluation(Recipe& recipe, Ppo::Plan& plan) {
  const std::uint64_t evaluations = recipe.count("validation.num", 10, 0, 1'000'000);
  plan.evaluations = recipe.flag("validation.active", true) ? evaluations : 0;
  plan.evaluation_envs = recipe.count("validation.num_envs", 16, 1, max_envs);
  plan.evaluation_steps = recipe.optional_count("validation.num_steps", 1, max_timesteps);
  plan.evaluates_the_mean = recipe.flag("validation.deterministic", true);
  recipe.allow_change({"validation.num", "validation.active", "validation.num_envs",
                       "validation.num_steps", "validation.deterministic"});
}

void refuse_unsupported(Recipe& recipe) {
  recipe.require_off("use_moe", "a mixture of experts");
  for (const std::string curriculum :
       {"adaptive_termination", "reward_curriculum", "adaptive_sampling"}) {
    recipe.require_off(curriculum + ".enabled", "a curriculum");
    recipe.pass_over({curriculum});
  }
  if (recipe.count("n_seeds", 1, 1, max_envs) > 1)
    recipe.refuse("n_seeds", "a run has one seed; start one for each");
  recipe.pass_over({"wandb", "algorithm", "debug", "moe_config", "seeds", "vmap_across_seeds",
                    "save_checkpoints", "checkpoints_on_validation", "async_checkpointing",
                    "reset_logging_timestep", "auto_resume", "run_id", "checkpoint_root",
                    "checkpoint_dir", "validation.video_length", "validation.video_frequency"});
  recipe.pass_over({"task_factory", "control_config", "validation.amass_dataset_conf",
                    "validation.quantities", "validation.measures", "validation.rel_site_names"});
  // The original derives these, and saves them with the rest.
  recipe.pass_over({"num_updates", "minibatch_size", "validation_interval", "effective_utd",
                    "sample_reuse", "unrolls_per_1m", "updates_per_1m", "grad_steps_per_1m"});
  if (recipe.is_given("resume_from")) recipe.refuse("resume_from", "give this path to --from");
  for (const char* key : {"resume_from", "actor_obs_group", "critic_obs_group"}) {
    if (!recipe.is_given(key)) recipe.pass_over({key});
  }
}

/// Puts a value at its dotted path. The original's environment takes a null for a value, and so
/// gets no key at all.
void store(Json& experiment, const std::string& key, const Json& value) {
  const std::vector<std::string_view> steps = split(key, '.');
  const bool removes =
      value.is_null() && (steps.front() == "env_params" || key.starts_with("validation.terminal"));
  Json* group = &experiment;
  for (const std::string_view step : std::span(steps).first(steps.size() - 1)) {
    if (removes && !group->contains(step)) return;
    group = &(*group)[step];
    if (!group->is_object()) *group = Json::object();
  }
  if (removes) {
    group->erase(steps.back());
  } else {
    (*group)[steps.back()] = value;
  }
}

}  // namespace

Recipe::Names Architecture::keys() {
  return {"actor_hidden_layers", "critic_hidden_layers", "use_layernorm",   "use_residual",
          "residual_type",       "residual_gate_init",   "rnn_hidden_size", "rnn_input_size"};
}

Recipe::Names Settings::model_keys(bool is_recurrent) {
  Recipe::Names keys{"activation", "layernorm_eps", "actor_obs_ind", "critic_obs_ind"};
  if (is_recurrent) keys.insert(keys.end(), {"rnn_input_activation", "rnn_skip"});
  return keys;
}

Settings::Settings(const Context& context, const Spaces& spaces)
    : is_recurrent(context.family == "recurrent_ppo") {
  Recipe& recipe = context.recipe;
  if (context.start) recipe.fall_back_on(sim::myo::saved_config_path(*context.start));
  model = read_model(context, spaces, is_recurrent);
  if (!context.start ||
      std::ranges::any_of(Architecture::keys(), std::bind_front(&Recipe::is_given, &recipe))) {
    architecture = read_architecture(recipe, context.family);
  }
  const double init_std = recipe.number("init_std", 1, tiny, huge);
  if (architecture) architecture->deviation = init_std;

  num_envs = plan.envs = recipe.count("num_envs", std::nullopt, 1, max_envs);
  num_steps = plan.steps = recipe.count("num_steps", std::nullopt, 1, max_rollout_steps);
  num_minibatches = recipe.count("num_minibatches", std::nullopt, 1, max_envs);
  update_epochs = recipe.count("update_epochs", 1, 1, max_epochs);
  update_epochs = recipe.optional_count("utd", 1, max_epochs).value_or(update_epochs);
  total_timesteps = recipe.optional_count("total_timesteps", 1, max_timesteps);
  total_timesteps_is_absolute = recipe.flag("total_timesteps_is_absolute", false);
  recipe.allow_change({"total_timesteps"});

  gamma = recipe.number("gamma", 0.99, 0, 1);
  gae_lambda = recipe.number("gae_lambda", 0.95, 0, 1);
  clip_eps = recipe.number("clip_eps", 0.2, tiny, huge);
  clip_eps_vf = recipe.number("clip_eps_vf", clip_eps, tiny, huge);
  vf_coef = recipe.number("vf_coef", 0.5, 0, huge);
  ent_coef = recipe.number("ent_coef", 0, -huge, huge);
  learnable_std = recipe.flag("learnable_std", true);
  normalize_env = recipe.flag("normalize_env", true);

  optimizer = read_optimizer(context);
  optimizer.schedule.steps_per_update = num_minibatches * update_epochs;
  desired_kl = recipe.optional_number("desired_kl", tiny, huge);
  if (recipe.word("schedule", "fixed", {"fixed", "adaptive"}) == "fixed") desired_kl.reset();
  if (desired_kl) optimizer.schedule.kind = Schedule::Kind::constant;
  // These two are never inherited: they say how this run differs from the one before.
  reset_lr_schedule_on_resume = recipe.flag("reset_lr_schedule_on_resume", false) &&
                                recipe.is_given("reset_lr_schedule_on_resume");
  reset_std_on_resume = recipe.optional_number("reset_std_on_resume", tiny, huge);
  if (!recipe.is_given("reset_std_on_resume")) reset_std_on_resume.reset();

  read_evaluation(recipe, plan);
  refuse_unsupported(recipe);
  recipe.finish();

  if (const std::size_t items = is_recurrent ? num_envs : steps_per_update();
      items % num_minibatches != 0) {
    recipe.refuse(
        "num_minibatches",
        fmt::format("{} does not divide {} = {}; choose a number that does", num_minibatches,
                    is_recurrent
                        ? "the whole sequences that a recurrent policy learns from, num_envs"
                        : "num_envs × num_steps",
                    items));
  }
}

std::string format_config(const Recipe& recipe, const Settings& settings,
                          std::uint64_t num_updates) {
  Json config = recipe.saved();
  Json& experiment = config["experiment"];
  for (const auto& [key, value] : recipe.resolved().items()) {
    if (key == "task" || key == "--from" || key == "version" || key == "updates" ||
        key == "episode_length" || key == "clips_digest")
      continue;
    store(experiment, key, value);
  }
  for (const char* key :
       {"num_steps", "update_epochs", "num_minibatches", "gamma", "gae_lambda", "clip_eps",
        "clip_eps_vf", "init_std", "learnable_std", "ent_coef", "vf_coef"}) {
    experiment["ppo_config"][key] = experiment[key];
  }
  experiment["algorithm"] = "PPOJax";
  experiment["total_timesteps"] = num_updates * settings.steps_per_update();
  experiment["num_updates"] = num_updates;
  experiment["minibatch_size"] = settings.minibatch_size();
  experiment["validation_interval"] =
      num_updates / std::max<std::uint64_t>(settings.plan.evaluations, 1);
  config.emplace("wandb", Json::object());
  config.emplace("control_config", Json::object());
  return config.dump();
}

}  // namespace motoric::train::ppo::musclemimic
