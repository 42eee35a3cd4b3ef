#include "models/musclemimic/actor_critic.h"

namespace motoric::models::musclemimic {
namespace {

// u = LN(Dense(f(LN(Dense(x))))),   y = f(s + w·u)
// s is x, projected where the widths differ; w = σ(gate), or 0.1 where there is no gate.
Value residual_block(ActorCritic& net, const Scope& tower, std::size_t k, const Value& x) {
  const auto part = [&](std::string_view name) { return tower / nn::numbered("block", k, name); };
  const Value hidden = net.f(net.normed_dense(part("_layer0_dense"), part("_layer0_ln"), x));
  const Value u = net.normed_dense(part("_layer1_dense"), part("_layer1_ln"), hidden);

  const bool is_projected = part("_proj").exists() || u.shape() != x.shape();
  const Value s = is_projected ? dense(part("_proj"), x, nn::width(u)) : x;
  const Scope gate = tower / nn::numbered("res_gate_", k);
  const Value w = net.has_part("gate", gate) ? sigmoid(gate.read({1})) : graph::scalar(0.1);
  return net.f(s + w * u);
}

ActorCritic::Tower residual_tower(ActorCritic& net, const Scope& tower) {
  return [&net, tower](Value x, std::size_t outputs) {
    for (std::size_t k = 0; k < tower.count("block"); ++k) x = residual_block(net, tower, k, x);
    if (tower.has("tail_dense") || tower.has("tail_ln")) {
      x = net.f(net.normed_dense(tower / "tail_dense", tower / "tail_ln", x));
    }
    return dense(tower / "output", x, outputs);
  };
}

Scope first_layer(const Scope& tower) {
  if (tower.count("block") > 0) return tower / "block0_layer0_dense";
  return tower / (tower.has("tail_dense") ? "tail_dense" : "output");
}

void describe_residual(const Source& source, Model& model) {
  ActorCritic net(source, model);
  const Scope actor = net.params / "actor";
  const Scope critic = net.params / "critic";
  net.add_actor(first_layer(actor), residual_tower(net, actor));
  net.add_critic(first_layer(critic), residual_tower(net, critic));
}

}  // namespace

const Family residual_ppo{
    "residual_ppo",
    "MuscleMimic's policy and critic, with residual towers",
    "Checked against the original code.",
    [](const Scope& root) {
      const Scope actor = root / "params" / "actor";
      return (actor.has("output") || actor.has("block0_layer0_dense")) && is_musclemimic(root);
    },
    describe_residual,
};

}  // namespace motoric::models::musclemimic
