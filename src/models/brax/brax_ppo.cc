// The networks of Brax's PPO (github.com/google/brax), which MuJoCo Playground trains. The tree is
// a tuple: the observation's statistics, the policy, and perhaps the critic.

#include "models/brax/brax_ppo.h"

#include <algorithm>

#include "core/text.h"
#include "models/saved_config.h"
#include "nn/layers.h"

namespace motoric::models::brax {
namespace {

using namespace graph;
using namespace nn;

class BraxPpo {
 public:
  explicit BraxPpo(const Source& source)
      : settings_(source.settings),
        config_(SavedConfig::from_json(beside(source.checkpoint) / "ppo_network_config.json")),
        statistics_(source.root / "0"),
        // Up to Brax 0.12.1 the two networks are one element.
        policy_(source.root / "1" / "policy" / "params"),
        critic_(source.root / "1" / "value" / "params"),
        f_(Activation::named(
            settings_.one_of(network_setting("activation", "silu", true), Activation::names()))),
        normalises_(settings_.flag(
            {"normalize_observations", config_.find("normalize_observations"), "true", true})) {
    // SAC's policy has the same tree, but other defaults.
    if (const auto sac = beside(source.checkpoint) / "sac_network_config.json";
        !config_.exists() && exists(sac)) {
      fail("{}: marks a policy of Brax's SAC, which is not supported; give a checkpoint of its PPO",
           sac.string());
    }
    if (!policy_.exists()) {
      policy_ = source.root / "1" / "params";
      critic_ = source.root / "2" / "params";
    }
  }

  void describe(Model& model) {
    describe_act(model);
    describe_value(model.add_entry("value", "the critic's estimate of the return"));
    model.unread_inputs = observation_keys();
    for (const char* name : {"count", "summed_variance", "std_eps"}) (statistics_ / name).skip();
    for (const char* name : {"mean", "std"}) (statistics_ / name).skip();  // of the unread keys
  }

 private:
  static std::filesystem::path beside(const Checkpoint& checkpoint) {
    const std::filesystem::path& location = checkpoint.location();
    return std::filesystem::is_directory(location) ? location : location.parent_path();
  }

  Setting network_setting(const std::string& name, std::string fallback, bool is_guess) const {
    return {name, config_.find("network_factory_kwargs/" + name), std::move(fallback), is_guess};
  }

  /// Empty unless the observation is a dict.
  std::vector<std::string> observation_keys() const { return (statistics_ / "mean").keys(); }

  /// The network's input, x = (obs − mean) / std. Nothing if the setting names no key that fits it.
  Value observe(Entry& entry, const Scope& network, const std::string& key_setting) {
    const std::vector<std::string> keys = observation_keys();
    const std::string key =
        settings_.text(network_setting(key_setting, "state", keys.size() > 1 && network.exists()));
    if (!network.exists()) return {};
    const auto of_key = [&](const Scope& all) { return keys.empty() ? all : all / key; };
    const Scope mean = of_key(statistics_ / "mean");

    const Scope layers = network.has("MLP_0") ? network / "MLP_0" : network;
    const std::size_t size = (layers / "hidden_0" / "kernel").shape(2)[0];
    if (!keys.empty() && (!mean.exists() || mean.shape(1)[0] != size)) {
      entry.refusal = explain_key(key_setting, key, size);
      network.skip();
      return {};
    }
    Value obs = entry.input(keys.empty() ? "obs" : key, {entry.axis("batch"), mean.shape(1)[0]});
    if (!normalises_) return obs;
    entry.usual_mean = mean.read({width(obs)});
    entry.usual_deviation = of_key(statistics_ / "std").read({width(obs)}, Domain::not_zero);
    return (obs - entry.usual_mean) / entry.usual_deviation;
  }

  std::string explain_key(std::string_view setting, std::string_view key, std::size_t size) const {
    std::vector<std::string> choices;
    for (const std::string& name : observation_keys()) {
      choices.push_back(fmt::format("{} ({})", name, (statistics_ / "mean" / name).shape(1)[0]));
    }
    return fmt::format(
        "its network takes {} values, and '{}' is no observation of that size; give "
        "--set {}=KEY, with one of {}",
        size, key, setting, join(choices));
  }

  /// hidden_0, hidden_1, … with f between them.
  Value mlp(const Scope& layers, Value x, std::optional<std::size_t> outputs = {}) const {
    const std::size_t last = std::max<std::size_t>(layers.count("hidden_"), 1) - 1;
    for (std::size_t i = 0; i < last; ++i) x = f_(dense(layers / numbered("hidden_", i), x));
    return dense(layers / numbered("hidden_", last), x, outputs);
  }

  /// The saved size is the one sign of a last layer that is missing altogether.
  std::optional<std::size_t> saved_action_size() const {
    const std::optional<SavedValue> saved = config_.find("action_size");
    return saved ? parse_digits(saved->text) : std::nullopt;
  }

  void describe_act(Model& model) {
    Entry& entry = model.add_entry("act", "the action; with noise, a sampled one");
    const Value x = observe(entry, policy_, "policy_obs_key");
    const bool is_normal = policy_.has("MLP_0");
    const bool has_log_std =
        settings_.one_of(network_setting("noise_std_type", "scalar", policy_.has("Dense_1")),
                         {"scalar", "log"}) == "log";
    const std::optional<double> clip = settings_.optional_positive_number(
        network_setting("mean_clip_scale", "none", is_normal && !config_.exists()));
    if (clip && !is_normal && settings_.is_given("mean_clip_scale")) {
      model.doubt("mean_clip_scale has no effect, since this policy has a tanh-normal head");
    }
    if (!x) return;
    entry.output("action", is_normal ? normal_action(entry, x, has_log_std, clip)
                                     : tanh_normal_action(entry, x));
  }

  static Value sample(Entry& entry, const Value& mean, const Value& deviation) {
    entry.inner = {{"mean", mean}, {"deviation", broadcast_to(deviation, mean.shape())}};
    return mean + deviation * entry.input("noise", mean.shape(), Role::noise);
  }

  // (a, b) = MLP(x),   action = tanh(a + (softplus(b) + 0.001)·ε)
  Value tanh_normal_action(Entry& entry, const Value& x) const {
    const std::optional<std::size_t> saved_size = saved_action_size();
    const Value both = mlp(policy_, x, saved_size ? std::optional(2 * *saved_size) : std::nullopt);
    if (width(both) % 2 != 0) {
      policy_.refuse(
          fmt::format("has {} outputs, but a mean and a deviation for each action make an "
                      "even number; check that this is a PPO policy",
                      width(both)));
    }
    const std::size_t size = width(both) / 2;
    const Value a = slice(both, -1, 0, size);
    const Value b = slice(both, -1, size, 2 * size);
    const Value unsquashed = sample(entry, a, softplus(b) + 0.001);
    return tanh(entry.inner["unsquashed"] = unsquashed);
  }

  // y = f(MLP(x)),   μ = Dense(y), perhaps softly clipped,   action = μ + s·ε
  Value normal_action(Entry& entry, const Value& x, bool has_log_std,
                      std::optional<double> clip) const {
    const Value y = f_(mlp(policy_ / "MLP_0", x));
    Value mean = dense(policy_ / "Dense_0", y, saved_action_size());
    if (clip) mean = *clip * mean / (1 + abs(mean));

    Value deviation;
    if (policy_.has("Dense_1")) {
      deviation = dense(policy_ / "Dense_1", y, width(mean));
      if (has_log_std) deviation = exp(deviation);
    } else if (policy_.has("std_logparam")) {
      deviation = exp((policy_ / "std_logparam" / "log_value").read({width(mean)}));
    } else {
      deviation = (policy_ / "std_param" / "value").read({width(mean)});
    }
    return sample(entry, mean, deviation);
  }

  void describe_value(Entry& entry) {
    if (!critic_.exists())
      entry.refusal = "the checkpoint holds no critic; use one that the trainer saved";
    const Value x = observe(entry, critic_, "value_obs_key");
    if (!x) return;
    if (!critic_.has("MLP_0")) return entry.output("value", squeeze(mlp(critic_, x, 1), -1));
    // A distributional critic gives quantiles of the return.
    entry.output("value", mean(entry.inner["quantiles"] = mlp(critic_ / "MLP_0", x), -1));
  }

  Settings& settings_;
  SavedConfig config_;
  Scope statistics_;
  Scope policy_;
  Scope critic_;
  Activation f_;
  bool normalises_;
};

}  // namespace

const Family brax_ppo{
    "brax_ppo",
    "a policy and critic from Brax or MuJoCo Playground",
    "Checked against Brax 0.12.1, 0.12.3 and 0.14.2.",
    [](const Scope& root) {
      return ((root / "0").has("mean") || (root / "0").has("std")) &&
             ((root / "1").has("params") || (root / "1" / "policy").has("params"));
    },
    [](const Source& source, Model& model) { BraxPpo(source).describe(model); },
};

const Unsupported vision_network{
    "one of Brax's vision networks (CNN_ layers, or pixels/ observations)",
    [](const Scope& root) {
      return (root / "1").mentions("CNN_") || (root / "0").mentions("pixels/");
    },
};

}  // namespace motoric::models::brax
