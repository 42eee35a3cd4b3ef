#pragma once

#include "train/ppo/brax/settings.h"

namespace motoric::train::ppo::brax {

/// Both take observations of this width, of which each network reads the first part.
///
/// The actor samples an `action`, which is squashed into the `control` unless the head is normal,
/// and gives its `log_prob`, `mean` and `deviation`; and the `value`, if the loss needs it.
models::Entry describe_actor(const models::Model& model, const Settings& settings, std::size_t envs,
                             std::size_t width);
/// The loss of one minibatch [steps, sequences], whose `obs` has one more step. Advantages are
/// estimated within it, by the critic as it then is.
models::Entry describe_loss(const models::Model& model, const Settings& settings,
                            const Minibatch& minibatch, std::size_t width);

}  // namespace motoric::train::ppo::brax
