#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/error.h"

namespace motoric {

/// Takes a checkpoint's side files as they now are, in each item of its step. The digests of arrays
/// and trees stay, and a tree must still match its own. A folder with no digests gets them all.
/// Returns a line for each change.
std::vector<std::string> seal(const std::filesystem::path& path, const Notes& notes);

}  // namespace motoric
