#pragma once

#include "train/learner.h"

namespace motoric::train::distill {

/// The learner of the recipe's `stage`.
std::unique_ptr<Learner> make_learner(const Context& context);

}  // namespace motoric::train::distill
