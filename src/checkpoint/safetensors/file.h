#pragma once

#include <filesystem>

#include "checkpoint/flat/record.h"

namespace motoric::safetensors {

flat::Opened open_file(const std::filesystem::path& file);

/// Writes an arranged tree into a new file. Throws Unsupported.
void write_file(const std::filesystem::path& file, const OutputTree& tree,
                std::vector<integrity::FileDigest> side_files);

}  // namespace motoric::safetensors
