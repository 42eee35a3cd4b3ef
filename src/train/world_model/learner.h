#pragma once

#include "train/learner.h"

namespace motoric::train::world_model {

/// Pre-trains a world model, or adapts one, as SimDist does (github.com/CLeARoboticsLab/simdist).
std::unique_ptr<Learner> make_learner(const Context& context);

}  // namespace motoric::train::world_model
