#pragma once

#include "train/learner.h"

namespace motoric::train::pi05 {

/// A π0.5 or π0 policy by openpi's flow loss, and its correction module by Jetson-PI's stages.
std::unique_ptr<Learner> make_learner(const Context& context);

}  // namespace motoric::train::pi05
