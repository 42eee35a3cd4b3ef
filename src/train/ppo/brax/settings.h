#pragma once

#include "train/ppo/ppo.h"

namespace motoric::train::ppo::brax {

/// The arguments of Brax's `make_ppo_networks`.
struct Architecture {
  Recipe::Sizes policy_layers;
  Recipe::Sizes value_layers;
  bool is_normal;  ///< or else tanh-normal
  bool has_log_std;
  bool has_state_dependent_std;
  double deviation;
  std::optional<std::size_t> quantiles;
};

/// A recipe, under the names of the arguments of Brax's `train`.
struct Settings {
  /// Reads all the keys, and finishes the recipe.
  explicit Settings(const Context& context);

  /// The keys that are also settings of the model.
  static Recipe::Names model_keys();

  Overrides model;
  Architecture architecture;

  std::size_t unroll_length;
  std::size_t batch_size;
  std::size_t num_minibatches;
  std::size_t num_updates_per_batch;

  double entropy_cost;
  double discounting;
  double reward_scaling;
  double gae_lambda;
  double clipping_epsilon;
  std::optional<double> clipping_epsilon_value;
  double vf_loss_coefficient;
  bool normalize_advantage;

  double std_eps;
  bool saves_variance;  ///< as `summed_variance`, in the mode "ema"
  std::optional<std::uint64_t> normalize_until_count;
  bool restore_value_fn;

  optim::OptimizerSettings optimizer;
  std::optional<double> desired_kl;
  double least_rate;
  double most_rate;

  Ppo::Plan plan;
};

}  // namespace motoric::train::ppo::brax
