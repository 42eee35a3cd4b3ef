#include <array>

#include "models/brax/brax_ppo.h"
#include "models/distill/distill.h"
#include "models/family.h"
#include "models/foresight/foresight.h"
#include "models/musclemimic/actor_critic.h"
#include "models/pi05/pi05.h"
#include "models/world_model/world_model.h"

namespace motoric::models {

std::span<const Family* const> families() {
  static constexpr std::array table{
      &brax::brax_ppo,
      &musclemimic::mlp_ppo,
      &musclemimic::residual_ppo,
      &musclemimic::recurrent_ppo,
      &distill::distill,
      &world_model::world_model,
      &pi05::pi05,
      &foresight::foresight,
  };
  return table;
}

std::span<const Unsupported* const> unsupported_networks() {
  static constexpr std::array table{
      &brax::vision_network,   &musclemimic::mixture_of_experts, &world_model::third_party_port,
      &foresight::gru_encoder, &foresight::segment_mean_reducer, &pi05::pi0_fast,
  };
  return table;
}

}  // namespace motoric::models
