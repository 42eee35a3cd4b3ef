#include "train/ppo/brax/loss.h"

#include <numbers>

namespace motoric::train::ppo::brax {
namespace {

using namespace graph;
using models::Entry;

/// Calls a network on observations with any leading axes.
Values apply_network(const Entry& network, const std::vector<std::string>& names,
                     const Value& obs) {
  const Port& port = network.inputs[0];
  const Dims axes = without_axis(obs.shape(), -1);
  const Value rows =
      slice(reshape(obs, {product(axes), obs.dim(-1)}), -1, 0, port.shape.back().size);
  Values results = network.call(names, {{port.name, rows}});
  for (Value& result : results) {
    Dims shape = axes;
    shape.insert(shape.end(), result.shape().begin() + 1, result.shape().end());
    result = reshape(result, shape);
  }
  return results;
}

/// A Gaussian whose samples may be squashed by tanh. Actions are kept as they were before that.
class Policy {
 public:
  Policy(const models::Model& model, const Value& obs)
      : is_squashed_(model.entry("act").inner.contains("unsquashed")) {
    const Values found = apply_network(model.entry("act"), {"mean", "deviation"}, obs);
    gaussian = {found[0], found[1], log(found[1])};
  }

  Value sample(const Value& noise) const { return gaussian.mean + gaussian.deviation * noise; }
  Value control(const Value& action) const { return is_squashed_ ? tanh(action) : action; }
  Value log_prob(const Value& action) const {
    return gaussian.log_density(action) - log_stretch(action);
  }
  /// Estimated from one sample, where that is squashed.
  Value entropy(const Value& noise) const {
    return gaussian.entropy() + log_stretch(sample(noise));
  }

  /// KL(old ‖ this)
  Value divergence_from(const Value& old_mean, const Value& old_deviation) const {
    const Value spread = square(old_deviation) + square(old_mean - gaussian.mean);
    return sum(log(gaussian.deviation / old_deviation + 1e-5) +
                   spread / (2 * square(gaussian.deviation)) - 0.5,
               -1);
  }

  Gaussian gaussian;

 private:
  /// Σ ln tanh′(x), with ln tanh′(x) = 2·(ln 2 − x − softplus(−2x))
  Value log_stretch(const Value& x) const {
    return is_squashed_ ? sum(2 * (std::numbers::ln2 - x - softplus(-2 * x)), -1) : scalar(0);
  }

  bool is_squashed_;
};

struct Estimates {
  Value target;
  Value advantage;
};

// A step that the time limit cuts off teaches nothing, since the state after it is lost. With
// kₜ = 1 − truncatedₜ and γₜ = γ·(1 − terminatedₜ):
//   Aₜ = kₜ·(rₜ + γₜ·Vₜ₊₁ − Vₜ + γₜ·λ·Aₜ₊₁),   targetₜ = Aₜ + Vₜ,   advantageₜ = kₜ·(rₜ +
//   γₜ·targetₜ₊₁ − Vₜ)
Estimates estimate(Entry& entry, const Settings& settings, const Value& value,
                   const Value& last_value) {
  const Value reward = settings.reward_scaling * entry.input("reward", value.shape());
  const Value terminated = entry.input("fallen", value.shape());
  const Value kept = 1 - (entry.input("done", value.shape()) - terminated);
  const Value discount = settings.discounting * (1 - terminated);
  const auto error_towards = [&](const Value& estimates) {
    const Value next =
        slice(concatenate({estimates, last_value}, 0), 0, 1, settings.unroll_length + 1);
    return kept * (reward + discount * next - value);
  };

  const auto accumulate = [](const Values& later, const Values& step) {
    const Value sum = step[0] + step[1] * later[0];
    return Scanned{{sum}, {sum}};
  };
  const Values steps{error_towards(value), settings.gae_lambda * kept * discount};
  const Value target =
      value + scan({zeros({value.dim(1)})}, steps, accumulate, Direction::backwards).outputs[0];
  return {target, error_towards(target)};
}

/// mean |τ − [error < 0]| · huber(error), for the quantiles at τ = (i + ½) / n
Value quantile_loss(const Value& quantiles, const Value& target, double kappa) {
  const std::size_t n = quantiles.dim(-1).fixed();
  const Value tau = tabulate(
      n, [&](std::size_t i) { return (static_cast<double>(i) + 0.5) / static_cast<double>(n); });
  const Value error = expand_dims(target, -1) - quantiles;
  const Value huber =
      where(greater(abs(error), kappa), kappa * (abs(error) - 0.5 * kappa), 0.5 * square(error));
  return mean(abs(tau - greater(0, error)) * huber);
}

bool is_distributional(const models::Model& model) {
  return model.entry("value").inner.contains("quantiles");
}

bool clips_value(const models::Model& model, const Settings& settings) {
  return settings.clipping_epsilon_value && !is_distributional(model);
}

}  // namespace

Entry describe_actor(const models::Model& model, const Settings& settings, std::size_t envs,
                     std::size_t width) {
  Entry entry;
  const Value obs = entry.input("obs", {envs, width});
  const Policy policy(model, obs);
  const Value action = policy.sample(entry.input("noise", policy.gaussian.mean.shape()));
  entry.output("action", action);
  entry.output("control", policy.control(action));
  entry.output("log_prob", policy.log_prob(action));
  entry.output("mean", policy.gaussian.mean);
  entry.output("deviation", policy.gaussian.deviation);
  if (clips_value(model, settings))
    entry.output("value", apply_network(model.entry("value"), {"value"}, obs)[0]);
  return entry;
}

Entry describe_loss(const models::Model& model, const Settings& settings,
                    const Minibatch& minibatch, std::size_t width) {
  const std::size_t steps = settings.unroll_length;
  const Dims axes{steps, minibatch.own_items()};
  Entry entry;
  const Value all_obs = entry.input("obs", {steps + 1, minibatch.own_items(), width});
  const Value obs = slice(all_obs, 0, 0, steps);

  const Entry& critic = model.entry("value");
  const Values estimated =
      apply_network(critic, {"value", is_distributional(model) ? "quantiles" : "value"}, obs);
  const Value& value = estimated[0];
  const Value last_value = apply_network(critic, {"value"}, slice(all_obs, 0, steps, steps + 1))[0];
  const auto [target, advantage] =
      estimate(entry, settings, stop_gradient(value), stop_gradient(last_value));

  Value value_error;
  if (is_distributional(model)) {
    value_error = quantile_loss(estimated[1], advantage + stop_gradient(value),
                                *settings.clipping_epsilon_value);
  } else if (clips_value(model, settings)) {
    value_error = 0.5 * mean(clipped_value_error(value, entry.input("old_value", axes), target,
                                                 *settings.clipping_epsilon_value));
  } else {
    value_error = 0.5 * mean(square(value - target));
  }
  const Value value_loss = settings.vf_loss_coefficient * value_error;

  const Policy policy(model, obs);
  const Dims& actions = policy.gaussian.mean.shape();
  const Value log_prob = policy.log_prob(entry.input("action", actions));
  const Value ratio = exp(log_prob - entry.input("old_log_prob", axes));
  const Value policy_loss = clipped_surrogate(
      ratio, settings.normalize_advantage ? minibatch.standardise(advantage) : advantage,
      settings.clipping_epsilon);
  const Value entropy = mean(policy.entropy(entry.input("noise", actions)));
  const Value old_mean = entry.input("old_mean", actions);

  entry.output("loss/total", policy_loss + value_loss - settings.entropy_cost * entropy);
  entry.output("loss/policy", policy_loss);
  entry.output("loss/value", value_loss);
  entry.output("policy/entropy", entropy);
  entry.output("policy/deviation", mean(policy.gaussian.deviation));
  entry.output("policy/kl",
               mean(policy.divergence_from(old_mean, entry.input("old_deviation", actions))));
  entry.output("policy/clipped_fraction", clipped_fraction(ratio, settings.clipping_epsilon));
  return entry;
}

}  // namespace motoric::train::ppo::brax
