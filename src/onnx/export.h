#pragma once

#include <filesystem>

#include "models/entry.h"

namespace motoric::onnx {

struct ExportOptions {
  /// Inputs that are to be required, though the entry has a default for them.
  std::vector<std::string> required;
  /// Above this the weights go in a file of their own. Protocol buffers hold less than 2 GiB.
  std::size_t most_bytes = 2'000'000'000;
};

struct Exported {
  std::vector<std::string> defaulted;  ///< the inputs that may be left out
  std::filesystem::path data;          ///< the weights' file, if they have one
};

/// Writes the entry with standard operators, its own names and its free axes.
Exported export_entry(const models::Entry& entry, const std::filesystem::path& path,
                      const ExportOptions& options);

}  // namespace motoric::onnx
