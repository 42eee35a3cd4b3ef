#include <array>

#include "models/brax/brax_ppo.h"
#include "models/family.h"
#include "models/musclemimic/actor_critic.h"

namespace motoric::models {

std::span<const Family* const> families() {
  static constexpr std::array table{
      &brax::brax_ppo,
      &musclemimic::mlp_ppo,
      &musclemimic::residual_ppo,
      &musclemimic::recurrent_ppo,
  };
  return table;
}

std::span<const Unsupported* const> unsupported_networks() {
  static constexpr std::array table{
      &brax::vision_network,
      &musclemimic::mixture_of_experts,
  };
  return table;
}

}  // namespace motoric::models
