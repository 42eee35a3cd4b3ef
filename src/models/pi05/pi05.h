#pragma once

#include "models/family.h"

namespace motoric::models::pi05 {

extern const Family pi05;
extern const Unsupported pi0_fast;

/// Jetson-PI's bundles have the policy under pi0, beside the module.
nn::Scope policy_of(const nn::Scope& root);

/// How many tokens a policy of this family knows.
std::size_t vocabulary_size(const Checkpoint& checkpoint);

}  // namespace motoric::models::pi05
