#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "checkpoint/writer.h"

namespace motoric {

struct Conversion {
  std::filesystem::path source;
  /// Its ending picks the format. An Orbax folder is laid out as `source` is.
  std::filesystem::path target;
  /// Chooses the leaves to start from, in place of all. Other items are then left out.
  std::function<OutputTree(const Checkpoint&)> choose;
  std::vector<std::string> select;
  std::vector<std::string> drop;
  std::optional<DType> cast;
  /// If not empty, `target` is a run, and this is the name of the step to save in it.
  std::string step;
  std::optional<std::size_t> keep;
  bool overwrite = false;
};

struct Converted {
  std::filesystem::path path;  ///< of the file, or of the first tree directory
  std::size_t leaves = 0;
  std::uint64_t bytes = 0;  ///< of the arrays, decoded
  std::vector<std::string> side_files;
};

Converted convert(const Conversion& conversion, const Notes& notes);

}  // namespace motoric
