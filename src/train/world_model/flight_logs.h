#pragma once

#include <filesystem>

namespace motoric::train::world_model {

/// `data` itself, unless that is a controller's log or a folder of them. Then their steps are
/// written as episodes into `work_folder`, which is the result.
std::filesystem::path episodes_of_logs(const std::filesystem::path& data,
                                       const std::filesystem::path& work_folder);

}  // namespace motoric::train::world_model
