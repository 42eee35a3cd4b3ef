#pragma once

#include "train/learner.h"

namespace motoric::train::distill {

/// The stage `adapt`: fits a student's four LoRA kernels to measured physics, which come from a log
/// or from the sled's slowing under `relay`.
std::unique_ptr<Learner> make_adapter(const Context& context);

}  // namespace motoric::train::distill
