#pragma once

#include <cstddef>
#include <filesystem>

namespace motoric {

/// The bytes of memory that this process could have at most: the machine's, or the limit of its
/// container or job if that is less.
std::size_t installed_memory();

/// The least limit on memory of the process's control group and of those above it, as the files
/// under `root` give them. The largest size_t if there is none.
std::size_t control_group_memory(const std::filesystem::path& root);

}  // namespace motoric
