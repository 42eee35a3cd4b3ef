#pragma once

#include <filesystem>
#include <functional>

#include "checkpoint/tree_index.h"

namespace motoric {

/// Gives the array that a placeholder at this path stands for.
using PlaceholderResolver = std::function<IndexedLeaf(const Path&)>;

/// Indexes a msgpack file, of which no part stays in memory. If the file is something else, the
/// error says what.
TreeIndex open_msgpack_file(const std::filesystem::path& file, const PlaceholderResolver& resolve);

}  // namespace motoric
