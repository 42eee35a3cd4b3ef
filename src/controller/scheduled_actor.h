#pragma once

#include "controller/actor.h"

namespace motoric::controller {

/// Acts through a scheduler, by the options' timing. `execute` is the scheduler's.
std::unique_ptr<Actor> open_scheduled_actor(const Location& location, Sight& sight,
                                            const ActorOptions& options, std::size_t execute);

}  // namespace motoric::controller
