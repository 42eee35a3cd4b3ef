#include "train/ppo/musclemimic/loss.h"

namespace motoric::train::ppo::musclemimic {
namespace {

using namespace graph;
using models::Entry;
using Arguments = std::map<std::string, Value>;

/// Adds the policy's own inputs, but for its noise, with these leading axes.
Arguments add_inputs(Entry& entry, const Entry& policy, const Dims& axes) {
  Arguments arguments;
  for (const Port& port : policy.inputs) {
    if (port.name == "noise") continue;
    Dims shape = port.name == "hidden" ? Dims{axes[0]} : axes;
    if (port.name != "reset") shape.emplace_back(port.shape.back().size);
    arguments[port.name] = entry.input(port.name, shape);
  }
  return arguments;
}

Gaussian gaussian(const Value& mean, const Value& log_std) { return {mean, exp(log_std), log_std}; }

Value estimate_value(const models::Model& model, const Value& obs) {
  const Dims axes = without_axis(obs.shape(), -1);
  return reshape(model.entry("value").call(
                     {"value"}, {{"obs", reshape(obs, {product(axes), obs.dim(-1)})}})[0],
                 axes);
}

}  // namespace

Entry describe_actor(const models::Model& model, std::size_t envs) {
  const Entry& act = model.entry("act");
  Entry entry;
  const Arguments arguments = add_inputs(entry, act, {envs});
  std::vector<std::string> wanted{"mean", "log_std"};
  if (arguments.contains("hidden")) wanted.emplace_back("next_hidden");
  const Values found = act.call(wanted, arguments);

  const Gaussian policy = gaussian(found[0], found[1]);
  const Value action = policy.mean + policy.deviation * entry.input("noise", policy.mean.shape());
  entry.output("action", action);
  entry.output("control", action);
  entry.output("log_prob", policy.log_density(action));
  entry.output("value", estimate_value(model, arguments.at("obs")));
  if (arguments.contains("hidden")) entry.output("next_hidden", found[2]);
  return entry;
}

Entry describe_loss(const models::Model& model, const Settings& settings,
                    const Minibatch& minibatch) {
  Dims axes{minibatch.own_items()};
  if (settings.is_recurrent) axes.emplace_back(settings.num_steps);
  const Entry& act = model.entry(settings.is_recurrent ? "unroll" : "act");
  Entry entry;
  const Arguments arguments = add_inputs(entry, act, axes);
  const Values found = act.call({"mean", "log_std"}, arguments);
  const Gaussian policy =
      gaussian(found[0], settings.learnable_std ? found[1] : stop_gradient(found[1]));

  const Value log_prob = policy.log_density(entry.input("action", policy.mean.shape()));
  const Value log_ratio = log_prob - entry.input("old_log_prob", axes);
  const Value ratio = exp(log_ratio);
  const Value actor_loss = clipped_surrogate(
      ratio, minibatch.standardise(entry.input("advantage", axes)), settings.clip_eps);

  const Value old_value = entry.input("old_value", axes);
  const Value value = estimate_value(model, arguments.at("obs"));
  const Value value_loss =
      0.5 * mean(clipped_value_error(value, old_value, entry.input("target", axes),
                                     settings.clip_eps_vf));
  const Value entropy = policy.entropy();

  entry.output("loss/total",
               actor_loss + settings.vf_coef * value_loss - settings.ent_coef * entropy);
  entry.output("loss/policy", actor_loss);
  entry.output("loss/value", value_loss);
  entry.output("policy/entropy", entropy);
  entry.output("policy/deviation", mean(policy.deviation));
  entry.output("policy/kl", 0 - mean(log_ratio));
  entry.output("policy/clipped_fraction", clipped_fraction(ratio, settings.clip_eps));
  return entry;
}

}  // namespace motoric::train::ppo::musclemimic
