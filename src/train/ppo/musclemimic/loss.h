#pragma once

#include "train/ppo/musclemimic/settings.h"

namespace motoric::train::ppo::musclemimic {

/// Samples an action, and gives its `log_prob` and the critic's `value`.
models::Entry describe_actor(const models::Model& model, std::size_t envs);

/// The loss of one minibatch: samples, or for a recurrent policy [environments, steps].
models::Entry describe_loss(const models::Model& model, const Settings& settings,
                            const Minibatch& minibatch);

}  // namespace motoric::train::ppo::musclemimic
