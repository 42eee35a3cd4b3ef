#include <algorithm>

#include "models/musclemimic/actor_critic.h"

namespace motoric::models::musclemimic {
namespace {

// x ← f(LNᵢ(Denseᵢ(x))) for i < n, and then Denseₙ(x)
ActorCritic::Tower plain_tower(ActorCritic& net, const Scope& tower) {
  return [&net, tower](const Value& x, std::size_t outputs) {
    const std::size_t n = std::max<std::size_t>(tower.count("Dense_"), 1) - 1;
    const Value hidden = net.layers(tower, "Dense_", "LayerNorm_", n, x);
    return dense(tower / nn::numbered("Dense_", n), hidden, outputs);
  };
}

void describe_mlp(const Source& source, Model& model) {
  ActorCritic net(source, model);
  const Scope actor = net.params / "actor";
  const Scope critic = net.params / "critic";
  net.add_actor(actor / "Dense_0", plain_tower(net, actor));
  net.add_critic(critic / "Dense_0", plain_tower(net, critic));
}

}  // namespace

const Family mlp_ppo{
    "mlp_ppo",
    "MuscleMimic's policy and critic, with plain towers",
    "Checked against the original code.",
    [](const Scope& root) {
      return (root / "params" / "actor").count("Dense_") > 0 && is_musclemimic(root);
    },
    describe_mlp,
};

}  // namespace motoric::models::musclemimic
