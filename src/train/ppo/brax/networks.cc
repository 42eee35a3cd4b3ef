#include "train/ppo/brax/networks.h"

#include <nlohmann/json.hpp>

#include <cmath>

#include "nn/weights.h"

namespace motoric::train::ppo::brax {
namespace {

using optim::lecun_uniform;

void add_mlp(optim::Blueprint& blueprint, const std::string& path, std::size_t inputs,
             Recipe::Sizes widths, std::optional<std::size_t> outputs = {}) {
  if (outputs) widths.push_back(*outputs);
  for (std::size_t i = 0; i < widths.size(); ++i) {
    blueprint.dense(path + nn::numbered("/hidden_", i), i == 0 ? inputs : widths[i - 1], widths[i],
                    lecun_uniform());
  }
}

/// Of all the layers of an MLP; empty if there is none at this path.
Recipe::Sizes widths_of(const optim::Variables& weights, const std::string& path) {
  Recipe::Sizes widths;
  while (const std::size_t width =
             weights.find(path + nn::numbered("/hidden_", widths.size(), "/bias")).size())
    widths.push_back(width);
  return widths;
}

}  // namespace

optim::Blueprint design_policy(const Architecture& net, std::size_t inputs, std::size_t actions) {
  optim::Blueprint blueprint;
  if (!net.is_normal) {
    add_mlp(blueprint, "1/params", inputs, net.policy_layers, 2 * actions);
    return blueprint;
  }
  add_mlp(blueprint, "1/params/MLP_0", inputs, net.policy_layers);
  blueprint.dense("1/params/Dense_0", net.policy_layers.back(), actions, lecun_uniform());
  if (net.has_state_dependent_std) {
    blueprint.dense("1/params/Dense_1", net.policy_layers.back(), actions, lecun_uniform());
  } else if (net.has_log_std) {
    blueprint.add("1/params/std_logparam/log_value", {actions},
                  optim::constant(std::log(net.deviation)));
  } else {
    blueprint.add("1/params/std_param/value", {actions}, optim::constant(net.deviation));
  }
  return blueprint;
}

optim::Blueprint design_critic(const Architecture& net, std::size_t inputs) {
  optim::Blueprint blueprint;
  add_mlp(blueprint, net.quantiles ? "2/params/MLP_0" : "2/params", inputs, net.value_layers,
          net.quantiles.value_or(1));
  return blueprint;
}

std::string format_config(const Recipe& recipe, const optim::Variables& weights,
                          const Observation& policy, const Observation& critic,
                          std::size_t actions) {
  const Json& resolved = recipe.resolved();
  Json config = recipe.saved();
  config["action_size"] = actions;
  config["normalize_observations"] = resolved["normalize_observations"];
  config["observation_size"] =
      policy.key.empty() ? Json(policy.size)
                         : Json::object({{policy.key, policy.size}, {critic.key, critic.size}});

  Json& network = config["network_factory_kwargs"];
  network["activation"] = resolved["activation"];
  network["policy_obs_key"] = policy.key.empty() ? "state" : policy.key;
  network["value_obs_key"] = critic.key.empty() ? "state" : critic.key;

  Recipe::Sizes widths = widths_of(weights, "1/params/MLP_0");
  network["distribution_type"] = widths.empty() ? "tanh_normal" : "normal";
  if (widths.empty()) {
    widths = widths_of(weights, "1/params");
    widths.pop_back();
  } else {
    const bool depends_on_state = !weights.find("1/params/Dense_1/bias").empty();
    const bool has_log = !weights.find("1/params/std_logparam/log_value").empty();
    network["state_dependent_std"] = depends_on_state;
    network["noise_std_type"] =
        depends_on_state ? resolved["noise_std_type"] : Json(has_log ? "log" : "scalar");
    network["init_noise_std"] = resolved["init_noise_std"];
    network["mean_clip_scale"] = resolved["mean_clip_scale"];
  }
  network["policy_hidden_layer_sizes"] = widths;

  widths = widths_of(weights, "2/params/MLP_0");
  network["use_distributional_critic"] = !widths.empty();
  if (widths.empty()) {
    widths = widths_of(weights, "2/params");
    network.erase("use_distributional_critic");  // which a Brax before 0.14.2 does not know
  } else {
    network["num_quantiles"] = widths.back();
  }
  widths.pop_back();
  network["value_hidden_layer_sizes"] = widths;

  // Brax's loader fails on the null initialiser that its trainer writes, and null is each default.
  for (auto item = network.begin(); item != network.end();)
    item = item->is_null() ? network.erase(item) : std::next(item);
  return config.dump();
}

}  // namespace motoric::train::ppo::brax
