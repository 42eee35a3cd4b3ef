#pragma once

#include "models/family.h"
#include "models/saved_config.h"

namespace motoric::models::world_model {

extern const Family world_model;
extern const Unsupported third_party_port;

constexpr const char* config_name = "model_config.yaml";
/// Of the keys that are ours in it, such as `settings`.
inline constexpr const char* version_key = "motoric_version";
inline constexpr int config_version = 1;
/// The run's one configuration lies beside its steps, so at most two folders above the tree.
SavedConfig find_config(const Checkpoint& checkpoint);

}  // namespace motoric::models::world_model
