#pragma once

#include "models/family.h"
#include "models/saved_config.h"

namespace motoric::models::foresight {

extern const Family foresight;
extern const Unsupported gru_encoder;
extern const Unsupported segment_mean_reducer;

/// The originals save no configuration. This one is ours: a `version`, and the `settings` of a
/// policy and its module, in the folder above their trees.
constexpr const char* record_name = "policy_config.yaml";
constexpr int record_version = 1;
SavedConfig find_record(const Checkpoint& checkpoint);

/// The module's folder in Jetson-PI's release; empty if there is none.
std::filesystem::path module_in_release(const std::filesystem::path& release);

}  // namespace motoric::models::foresight
