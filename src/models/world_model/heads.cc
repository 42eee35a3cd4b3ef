#include "models/world_model/heads.h"

namespace motoric::models::world_model {
namespace {

using namespace graph;
using nn::width;

bool is_causal(Settings& settings, const SavedConfig& config, const std::string& stack,
               std::string fallback) {
  const Setting mask{stack + "_mask",
                     config.setting(stack + "_mask", "model/" + stack + "/attention/mask", "none"),
                     std::move(fallback), true};
  return settings.one_of(mask, {"causal", "none", "null"}) == "causal";
}

}  // namespace

Values for_each_row(const Situation& batch, Values arrays,
                    const std::function<Values(const Situation&, const Values&)>& body) {
  const std::size_t count = arrays.size();
  arrays.push_back(batch.context);
  if (batch.commands) arrays.push_back(batch.commands);
  const auto turn = [&](const Values&, const Values& row) {
    return Scanned{{}, body({row[count], batch.commands ? row.back() : Value()}, row)};
  };
  return scan({}, arrays, turn).outputs;
}

Heads::Heads(const Source& source, const SavedConfig& config)
    : root_(source.root),
      actions_(root_, "actions"),
      commands_(root_, "commands"),
      is_dynamics_causal_(is_causal(source.settings, config, "dynamics", "causal")),
      is_policy_causal_(is_causal(source.settings, config, "policy", "causal")),
      is_reward_causal_(is_causal(source.settings, config, "reward", "none")),
      is_value_causal_(is_causal(source.settings, config, "value", "none")) {}

Value Heads::estimate(const std::string& name, const Values& columns, bool is_causal) const {
  const Value rows = embed(root_ / (name + "_emb"), concatenate(columns, -1), width(columns[0]));
  return mlp(root_ / (name + "_dec"), transformer(root_ / name, rows, is_causal), 1);
}

// ẑ₁ … ẑ_T = dynamics(Embed(u), c), and ẑ₀ is the last row of c
// rewards from the rows [ẑᵢ, uᵢ, gᵢ] for i < T, and values from the rows [ẑᵢ, gᵢ] for i ≥ 1
Prediction Heads::predict_scaled(const Situation& from, const Value& actions) const {
  const std::size_t t = horizon();
  const std::size_t size = width(from.context);
  const auto for_each_candidate = [&](const Value& rows) {
    return broadcast_to(rows, {actions.dim(0), rows.dim(-2), rows.dim(-1)});
  };

  const Value u = actions_.scale(actions);
  const Value latents = transformer(root_ / "dynamics", embed(root_ / "fut_acts_embed", u, size),
                                    is_dynamics_causal_, from.context);
  const std::size_t last = from.context.dim(-2).fixed() - 1;
  Values earlier{for_each_candidate(slice(from.context, -2, last, last + 1))};
  if (t > 1) earlier.push_back(slice(latents, 1, 0, t - 1));

  Values reward_columns{concatenate(earlier, 1), u};
  Values value_columns{latents};
  if (from.commands) {
    const Value g = commands_.scale(from.commands);
    reward_columns.push_back(for_each_candidate(slice(g, -2, 0, t)));
    value_columns.push_back(for_each_candidate(slice(g, -2, 1, t + 1)));
  }
  return {latents, estimate("reward", reward_columns, is_reward_causal_),
          estimate("value", value_columns, is_value_causal_)};
}

Prediction Heads::predict(const Situation& one, const Value& actions) const {
  const Prediction scaled = predict_scaled(one, actions);
  return {scaled.latents, squeeze(Scaler(root_, "rewards").unscale(scaled.rewards), -1),
          squeeze(Scaler(root_, "values").unscale(scaled.values), -1)};
}

Value Heads::policy_scaled(const Situation& batch) const {
  const std::size_t t = horizon();
  const std::size_t size = width(batch.context);
  const Value queries =
      batch.commands
          ? embed(root_ / "fut_cmds_embed", commands_.scale(slice(batch.commands, 1, 0, t)), size)
          : broadcast_to((root_ / "policy_query").read({t, size}), {batch.context.dim(0), t, size});
  const Value decoded = transformer(root_ / "policy", queries, is_policy_causal_, batch.context);
  return mlp(root_ / "policy_dec", decoded, action_size());
}

}  // namespace motoric::models::world_model
