#pragma once

#include "optim/initializers.h"
#include "train/ppo/brax/settings.h"

namespace motoric::train::ppo::brax {

/// The trees `1` and `2` of a checkpoint, with Brax's initialisation.
optim::Blueprint design_policy(const Architecture& net, std::size_t inputs, std::size_t actions);
optim::Blueprint design_critic(const Architecture& net, std::size_t inputs);

/// What a network reads: the first `size` values of the task's observation. The key is empty if the
/// observation is an array, and not a dict.
struct Observation {
  std::string key;
  std::size_t size;
};

/// The text of ppo_network_config.json for these weights, over the saved one if there was one.
std::string format_config(const Recipe& recipe, const optim::Variables& weights,
                          const Observation& policy, const Observation& critic,
                          std::size_t actions);

}  // namespace motoric::train::ppo::brax
