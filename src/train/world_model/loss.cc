#include "train/world_model/loss.h"

#include "models/world_model/encoder.h"
#include "models/world_model/planner.h"
#include "nn/training.h"

namespace motoric::train::world_model {
namespace {

using namespace graph;
using namespace models::world_model;

/// A model's parts, as training calls them.
struct Parts {
  Parts(const Checkpoint& tree, const models::SavedConfig& config, const Overrides& overrides)
      : weights(tree, &training),
        settings(overrides),
        source{tree, weights.root(), settings, example},
        encoder(source, config),
        heads(source, config) {}

  Sizes sizes() const {
    return {encoder.history(),      heads.horizon(),     encoder.proprio_size(),
            encoder.extero_shape(), heads.action_size(), heads.command_size()};
  }

  nn::Training training;
  nn::Weights weights;
  Settings settings;
  models::Example example;
  models::Source source;
  Encoder encoder;
  Heads heads;
};

/// Π flagⱼ over j ≤ i, for flags [windows, T] of 0 or 1: whether the expert has acted throughout.
Value all_so_far(const Value& flags) {
  const std::size_t t = flags.dim(1).fixed();
  const Value is_earlier =
      reshape(tabulate(t * t, [&](std::size_t n) { return n / t <= n % t ? 1 : 0; }), {t, t});
  return greater(0.5, matmul(1 - flags, is_earlier));
}

}  // namespace

Sizes describe_sizes(const Checkpoint& tree, const models::SavedConfig& config,
                     const Overrides& settings) {
  Parts parts(tree, config, settings);
  [[maybe_unused]] const Planner planner(parts.heads, parts.settings, config,
                                         parts.sizes().has_cameras());
  parts.settings.refuse_unknown();
  return parts.sizes();
}

// L = w₁ mean (ẑᵢ − z(oₜ₊ᵢ))² + w₂ mean (r̂ − S(r))² + w₃ mean (v̂ − S(v))² + w₄ mean ((π − S(a)) Π
// flag)²
models::Entry describe_loss(const Network& network, const models::SavedConfig& config,
                            const Options& options, std::size_t windows, Pass pass) {
  const Checkpoint tree = network.outline();
  Parts model(tree, config, {});
  const Sizes sizes = model.sizes();
  const std::size_t t = sizes.horizon;

  models::Entry entry;
  const auto input = [&](const char* name, Shape row, const Shape& rest = {}) {
    row.insert(row.begin(), windows);
    row.insert(row.end(), rest.begin(), rest.end());
    return element_count(row) > 0 ? entry.input(name, to_dims(row)) : Value();
  };
  const auto extero = [&](const char* name, const Shape& steps) {
    return sizes.extero.empty() ? Value() : input(name, steps, sizes.extero);
  };
  const auto label = [&](const char* signal, std::size_t size) {
    return Scaler(model.source.root, signal)
        .scale(input((std::string("label_") + signal).c_str(), {t, size}));
  };

  if (pass == Pass::learning && options.attention_dropout > 0) {
    model.training.attention_dropout = [&](Dims shape) {
      return entry.input(fmt::format("dropout/{}", entry.inputs.size()), std::move(shape));
    };
  }
  model.training.uses_batch_statistics = pass == Pass::learning && options.uses_batch_statistics;
  const Value proprio = input("proprio_obs_hist", {sizes.history + 1, sizes.proprio});
  const Value actions = input("acts_hist", {sizes.history, sizes.actions});
  const Value seen = extero("extero_obs", {});
  const Situation batch{model.encoder.encode(proprio, actions, seen).context,
                        input("fut_cmds", {t + 1, sizes.commands})};
  const Prediction future =
      model.heads.predict_scaled(batch, input("fut_acts", {t, sizes.actions}));
  model.training.uses_batch_statistics = false;

  const Value share = input("share", {});
  std::vector<std::pair<const char*, Value>> terms;
  const auto add_term = [&](const char* name, double weight, const Value& error) {
    terms.emplace_back(name, weight * sum(share * mean(flatten(square(error), 1), 1), 0));
  };
  const Options::LossWeights& w = options.weights;
  if (w.latent_dynamics > 0) {
    const auto step_by_step = [&](const Value& x) {
      return x ? reshape(x, with_axis(without_axis(x.shape(), 0), 0, windows * t)) : x;
    };
    const Value later_proprio = input("label_proprio_obs", {t, sizes.proprio});
    const Value z = model.encoder.latent(step_by_step(later_proprio),
                                         step_by_step(extero("label_extero_obs", {t})));
    add_term("latent_dynamics", w.latent_dynamics,
             future.latents - stop_gradient(reshape(z, future.latents.shape())));
  }
  if (w.reward > 0) add_term("reward", w.reward, future.rewards - label("rewards", 1));
  if (w.value > 0) add_term("value", w.value, future.values - label("values", 1));
  if (w.action > 0) {
    const Value is_experts = expand_dims(all_so_far(input("label_exp_pol_flags", {t})), 2);
    const Value policy = model.heads.policy_scaled(batch);
    add_term("action", w.action, (policy - label("actions", sizes.actions)) * is_experts);
  }

  Value total = scalar(0);
  for (const auto& [name, term] : terms) total = total + term;
  entry.output("total", total);
  for (const auto& [name, term] : terms) entry.output(name, term);
  for (const auto& [path, value] : model.training.statistics)
    entry.output("statistics/" + path, value);
  return entry;
}

}  // namespace motoric::train::world_model
