#pragma once

#include <filesystem>

#include "checkpoint/flat/record.h"

/// An .npz file as a checkpoint.
namespace motoric {

flat::Opened open_npz_tree(const std::filesystem::path& file);

/// Writes an arranged tree into a new file. Throws Unsupported.
void write_npz_tree(const std::filesystem::path& file, const OutputTree& tree,
                    std::vector<integrity::FileDigest> side_files);

}  // namespace motoric
