#pragma once

#include "train/ppo/ppo.h"

namespace motoric::train::ppo::musclemimic {

/// The keys of a recipe that shape the networks.
struct Architecture {
  Recipe::Sizes actor_layers;
  Recipe::Sizes critic_layers;
  bool has_layer_norm;
  bool has_gates;
  double gate;
  std::size_t rnn_input;
  std::size_t rnn_state;
  double deviation;

  static Recipe::Names keys();
};

/// A recipe, under the names of the `experiment` in MuscleMimic's configurations.
struct Settings {
  /// Reads all the keys, and finishes the recipe.
  Settings(const Context& context, const Spaces& spaces);

  /// The keys that are also settings of the model.
  static Recipe::Names model_keys(bool is_recurrent);

  std::size_t steps_per_update() const { return num_envs * num_steps; }
  std::size_t minibatch_size() const { return steps_per_update() / num_minibatches; }

  bool is_recurrent;
  Overrides model;
  /// Absent if a checkpoint's weights alone decide.
  std::optional<Architecture> architecture;

  std::size_t num_envs;
  std::size_t num_steps;
  std::size_t num_minibatches;
  std::size_t update_epochs;
  std::optional<std::uint64_t> total_timesteps;
  bool total_timesteps_is_absolute;

  double gamma;
  double gae_lambda;
  double clip_eps;
  double clip_eps_vf;
  double vf_coef;
  double ent_coef;
  bool learnable_std;
  bool normalize_env;

  optim::OptimizerSettings optimizer;
  std::optional<double> desired_kl;
  bool reset_lr_schedule_on_resume;
  std::optional<double> reset_std_on_resume;

  Ppo::Plan plan;  ///< but for the number of updates
};

/// The text of `config/metadata`: the saved configuration, if there was one, under the recipe's
/// values.
std::string format_config(const Recipe& recipe, const Settings& settings,
                          std::uint64_t num_updates);

}  // namespace motoric::train::ppo::musclemimic
