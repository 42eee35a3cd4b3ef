#pragma once

#include <filesystem>

#include "checkpoint/output_tree.h"

namespace motoric {

/// Writes an arranged tree into a new file, as Flax's `to_bytes` would. Throws Unsupported.
void write_msgpack(const std::filesystem::path& file, const OutputTree& tree);

}  // namespace motoric
