#include "train/ppo/brax/settings.h"

#include "kernels/split.h"
#include "nn/layers.h"
#include "train/run_folder.h"

namespace motoric::train::ppo::brax {
namespace {

Architecture read_architecture(Recipe& recipe) {
  Architecture net{
      recipe.sizes("policy_hidden_layer_sizes", Recipe::Sizes(4, 32)),
      recipe.sizes("value_hidden_layer_sizes", Recipe::Sizes(5, 256)),
      recipe.word("distribution_type", "tanh_normal", {"tanh_normal", "normal"}) == "normal",
      recipe.word("noise_std_type", "scalar", {"scalar", "log"}) == "log",
      recipe.flag("state_dependent_std", false),
      recipe.number("init_noise_std", 1, tiny, huge),
      recipe.count("num_quantiles", 32, 1, 1 << 16)};
  if (!recipe.flag("use_distributional_critic", false)) net.quantiles.reset();
  if (net.is_normal && net.policy_layers.empty()) {
    recipe.refuse("policy_hidden_layer_sizes",
                  "a policy with a normal head needs a hidden layer; give one");
  }
  return net;
}

Overrides read_model(const Context& context, const Architecture& net) {
  Recipe& recipe = context.recipe;
  const std::optional<double> clip = recipe.optional_number("mean_clip_scale", tiny, huge);
  // Brax's default, but for a checkpoint that does not say, the one that it is run with.
  const bool normalises = recipe.flag("normalize_observations", context.start.has_value());
  Overrides model{{"activation", recipe.word("activation", "silu", nn::Activation::names())},
                  {"normalize_observations", fmt::format("{}", normalises)},
                  {"noise_std_type", net.has_log_std ? "log" : "scalar"},
                  {"mean_clip_scale", clip ? fmt::format("{}", *clip) : "none"}};
  // A new critic's key follows from the task, and then is the saved one.
  for (const char* key : {"policy_obs_key", "value_obs_key"})
    model[key] = recipe.text(key, "state");
  recipe.allow_change(
      {"policy_obs_key", "value_obs_key", "policy_hidden_layer_sizes", "value_hidden_layer_sizes"});
  return model;
}

}  // namespace

Recipe::Names Settings::model_keys() {
  return {"activation",      "normalize_observations", "noise_std_type",
          "mean_clip_scale", "policy_obs_key",         "value_obs_key"};
}

Settings::Settings(const Context& context) {
  Recipe& recipe = context.recipe;
  if (context.start) recipe.fall_back_on(step_folder(*context.start) / "ppo_network_config.json");
  architecture = read_architecture(recipe);
  model = read_model(context, architecture);

  plan.envs = recipe.count("num_envs", std::nullopt, 1, max_envs);
  unroll_length = recipe.count("unroll_length", 10, 1, max_rollout_steps);
  batch_size = recipe.count("batch_size", 32, 1, max_envs);
  num_minibatches = recipe.count("num_minibatches", 16, 1, max_envs);
  num_updates_per_batch = recipe.count("num_updates_per_batch", 2, 1, max_epochs);
  const std::optional<std::uint64_t> num_timesteps =
      recipe.optional_count("num_timesteps", 1, max_timesteps);

  entropy_cost = recipe.number("entropy_cost", 1e-4, -huge, huge);
  discounting = recipe.number("discounting", 0.9, 0, 1);
  reward_scaling = recipe.number("reward_scaling", 1, tiny, huge);
  gae_lambda = recipe.number("gae_lambda", 0.95, 0, 1);
  clipping_epsilon = recipe.number("clipping_epsilon", 0.3, tiny, huge);
  clipping_epsilon_value = recipe.optional_number("clipping_epsilon_value", tiny, huge);
  vf_loss_coefficient = recipe.number("vf_loss_coefficient", 0.5, 0, huge);
  normalize_advantage = recipe.flag("normalize_advantage", true);

  std_eps = recipe.number("normalize_observations_std_eps", 0, 0, huge);
  saves_variance =
      recipe.word("normalize_observations_mode", "welford", {"welford", "ema"}) == "ema";
  normalize_until_count = recipe.optional_count("normalize_until_count", 0, max_timesteps);
  restore_value_fn = recipe.flag("restore_value_fn", true);

  optimizer.schedule.peak = recipe.number("learning_rate", 1e-4, 0, huge);
  optimizer.max_gradient_norm = recipe.optional_number("max_grad_norm", tiny, huge);
  desired_kl = recipe.number("desired_kl", 0.01, tiny, huge);
  if (recipe.word("learning_rate_schedule", "none", {"none", "adaptive_kl"}) == "none")
    desired_kl.reset();
  least_rate = recipe.number("learning_rate_schedule_min_lr", 1e-5, 0, huge);
  most_rate = recipe.number("learning_rate_schedule_max_lr", 1e-2, least_rate, huge);

  // Brax counts the evaluation before the first update.
  plan.evaluations = std::max<std::uint64_t>(recipe.count("num_evals", 11, 1, 1'000'000) - 1, 1);
  plan.evaluation_envs = recipe.count("num_eval_envs", 16, 1, max_envs);
  plan.evaluates_the_mean = recipe.flag("deterministic_eval", true);
  recipe.allow_change({"num_timesteps", "num_evals", "num_eval_envs", "deterministic_eval"});

  if (recipe.count("action_repeat", 1, 1, max_rollout_steps) > 1) {
    recipe.refuse("action_repeat",
                  "this must be 1; lengthen the robot file's control_period instead");
  }
  recipe.pass_over({"num_resets_per_eval", "bootstrap_on_timeout", "max_devices_per_host",
                    "log_training_metrics", "training_metrics_steps", "use_pmap_on_reset"});
  recipe.finish();

  const std::size_t sequences = batch_size * num_minibatches;
  if (sequences % plan.envs != 0) {
    recipe.refuse(
        "num_envs",
        fmt::format(
            "{} does not divide batch_size × num_minibatches = {}; choose a number that does",
            plan.envs, sequences));
  }
  if (normalize_until_count && !saves_variance) {
    recipe.refuse("normalize_until_count",
                  "Brax heeds this only with normalize_observations_mode: ema; set that too");
  }
  if (!context.updates && !num_timesteps) {
    fail("{}: nothing says how long to train; add the key 'updates' or 'num_timesteps'",
         recipe.file().string());
  }
  plan.steps = sequences / plan.envs * unroll_length;
  plan.updates = context.updates ? *context.updates
                                 : kernels::divide_up(*num_timesteps, sequences * unroll_length);
}

}  // namespace motoric::train::ppo::brax
