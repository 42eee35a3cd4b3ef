#pragma once

#include "models/family.h"

namespace motoric::models::pi05 {

extern const Family pi05;
extern const Unsupported pi0_fast;

/// How many tokens a policy of this family knows.
std::size_t vocabulary_size(const Checkpoint& checkpoint);

}  // namespace motoric::models::pi05
