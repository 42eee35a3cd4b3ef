#pragma once

#include "optim/initializers.h"
#include "train/ppo/musclemimic/settings.h"

namespace motoric::train::ppo::musclemimic {

/// The tree `params` of a new actor and critic, with the original's initialisation.
optim::Blueprint design(const std::string& family, const Architecture& net,
                        std::size_t actor_inputs, std::size_t critic_inputs, std::size_t actions);

}  // namespace motoric::train::ppo::musclemimic
