#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "checkpoint/output_tree.h"

namespace motoric::npy {

struct OutputMember {
  std::string name;
  const OutputLeaf* array;
  std::string comment;  ///< NumPy ignores it, and the archive's too
};

/// Writes an uncompressed archive into `file`, streaming each array. The same members always give
/// the same bytes. `shown` stands for the file in errors. Throws Unsupported for a dtype.
void write_archive(const std::filesystem::path& file, const std::filesystem::path& shown,
                   std::span<const OutputMember> members, std::string_view comment = {});

}  // namespace motoric::npy
