#pragma once

// What lies around a policy's tree: openpi's folder, and Jetson-PI's release.

#include <filesystem>
#include <string>
#include <vector>

#include "checkpoint/checkpoint.h"

namespace motoric::models::pi05 {

/// The folder that holds the tree and assets/.
std::filesystem::path policy_folder(const Checkpoint& checkpoint);

/// The folders under assets/ that hold a norm_stats.json, such as "physical-intelligence/libero".
std::vector<std::string> find_asset_ids(const std::filesystem::path& folder);

/// Of a folder that holds a correction module and one policy, the policy's; otherwise empty.
std::filesystem::path policy_in_release(const std::filesystem::path& release);

}  // namespace motoric::models::pi05
