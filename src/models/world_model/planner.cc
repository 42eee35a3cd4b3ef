#include "models/world_model/planner.h"

#include <cmath>

namespace motoric::models::world_model {

using namespace graph;

Planner::Planner(const Heads& heads, Settings& settings, const SavedConfig& config,
                 bool is_manipulation)
    : heads_(heads) {
  constexpr std::size_t most_samples = 1'000'000;
  constexpr double huge = 1e6;
  const auto setting = [&](const char* name, const char* for_legs, const char* for_arms) {
    return Setting{name, config.setting(name), is_manipulation ? for_arms : for_legs};
  };
  samples_ = settings.count(setting("num_samples", "450", "250"), 1, most_samples);
  const double mixture = settings.number(setting("mixture_coef", "0.05", "0.4"), 0, 10);
  priors_ = static_cast<std::size_t>(static_cast<double>(samples_) * mixture);
  iterations_ = settings.count(setting("iterations", "8", "3"), 1, 1000);
  elites_ = settings.count(setting("num_elites", "64", "64"), 1, most_samples);
  initial_deviation_ = settings.number(setting("init_std", "2", "1"), 0, huge);
  least_deviation_ = settings.number(setting("min_std", "0.05", "0.05"), 0, huge);
  prior_deviation_ = settings.number(setting("base_act_std", "0.05", "0.1"), 0, huge);
  temperature_ = settings.number(setting("temperature", "0.25", "0.4"), 0, huge);
  momentum_ = settings.number(setting("momentum", "0", "0"), 0, 1);
  discount_ = settings.number(setting("discount", "0.99", "0.99"), 0, 1);
  delay_ = settings.count(setting("delay", "1", "1"), 1, most_samples);
  shifts_ =
      settings.one_of(setting("warm_start", "tail", "tail"), {"tail", "shifted"}) == "shifted";

  if (priors_ == 0) {
    settings.refuse(
        "mixture_coef",
        fmt::format("{} of num_samples, {}, is less than one candidate from the policy; "
                    "raise either",
                    mixture, samples_));
  }
  if (elites_ > samples_ + priors_) {
    settings.refuse(
        "num_elites",
        fmt::format("{} is more than the {} candidates that num_samples and mixture_coef "
                    "give; lower it, or raise those",
                    elites_, samples_ + priors_));
  }
  if (least_deviation_ > initial_deviation_) {
    settings.refuse("min_std", fmt::format("{} is above init_std, {}; lower it, or raise that",
                                           least_deviation_, initial_deviation_));
  }
  if (momentum_ == 1) settings.refuse("momentum", "at 1 the plan would never change; lower it");
  if (delay_ > heads.horizon()) {
    settings.refuse("delay", fmt::format("{} steps is past the model's horizon of {}; lower it",
                                         delay_, heads.horizon()));
  }
}

Dims Planner::policy_noise_shape() const {
  return {priors_, heads_.horizon(), heads_.action_size()};
}

Dims Planner::sample_noise_shape() const {
  return {iterations_, samples_, heads_.horizon(), heads_.action_size()};
}

// The original keeps only the last δ rows of the old plan, at the front. The usual way drops the
// first δ rows instead. Either way zeros follow.
Value Planner::warm_start(const Value& last_plan) const {
  const std::size_t t = heads_.horizon();
  const std::size_t first = shifts_ ? delay_ : t - delay_;
  Values parts;
  if (first < t) parts.push_back(slice(last_plan, 1, first, t));
  if (first > 0) parts.push_back(broadcast_to(scalar(0), with_axis(last_plan.shape(), 1, first)));
  return concatenate(parts, 1);
}

// R = Σᵢ γⁱ·rewardᵢ + γ^(T+1)·(the last value). The paper has γ^T, but the original runs this.
Value Planner::returns(const Situation& one, const Value& candidates) const {
  const std::size_t t = heads_.horizon();
  const Value discounts = tabulate(t, [&](std::size_t i) { return std::pow(discount_, i); });
  return map({candidates}, [&](const Values& some) {
    const Prediction future = heads_.predict(one, some[0]);
    const Value last_value = squeeze(slice(future.values, 1, t - 1, t), 1);
    return Values{sum(future.rewards * discounts, 1) + last_value * std::pow(discount_, t + 1)};
  })[0];
}

// Over the elites, w ∝ exp(λ(R − max R)) and m = Σ w·candidate. Then μ ← βμ + (1 − β)m, and
// σ ← max(√(Σ w·(candidate − m)²), the least allowed).
Values Planner::refit(const Value& mean, const Value& candidates, const Value& returns) const {
  const Value best = top_k(returns, elites_);
  const Value elites = take(candidates, best, 0);
  const Value scores = take(returns, best, 0);
  const Value odds = exp(temperature_ * (scores - slice(scores, 0, 0, 1)));
  const Value w = reshape(odds / sum(odds, 0), {elites_, 1, 1});

  const Value m = sum(w * elites, 0);
  const Value spread = elites - m;
  return {momentum_ * mean + (1 - momentum_) * m,
          maximum(sqrt(sum(w * (spread * spread), 0)), least_deviation_)};
}

Plan Planner::plan(const Situation& batch, const Value& last_plan, const Value& policy_noise,
                   const Value& sample_noise) const {
  const Value policy_actions = heads_.policy(batch);
  const Value all_priors = expand_dims(policy_actions, 1) + prior_deviation_ * policy_noise;

  const auto plan_one = [&](const Situation& one, const Values& row) {
    const Value& priors = row[0];
    const Value prior_returns = returns(one, priors);
    const auto iterate = [&](const Values& belief, const Values& noise) {
      const Value fresh = belief[0] + belief[1] * noise[0];
      return Scanned{refit(belief[0], concatenate({fresh, priors}, 0),
                           concatenate({returns(one, fresh), prior_returns}, 0))};
    };
    return scan({row[1], broadcast_to(scalar(initial_deviation_), row[1].shape())}, {row[2]},
                iterate)
        .carry;
  };
  const Values belief =
      for_each_row(batch, {all_priors, warm_start(last_plan), sample_noise}, plan_one);
  return {belief[0], belief[1], policy_actions};
}

}  // namespace motoric::models::world_model
