#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "checkpoint/checkpoint.h"

/// The files that lie around a tree, and that a copy of it should have too.
namespace motoric {

struct Configuration {
  /// How many folders above the tree it is. A single file's own folder counts as 0.
  std::size_t level;
  std::string name;
  std::filesystem::path file;
  /// Whether it is looked for only beside a tree directory, and never inside.
  bool needs_step;
  bool is_needed = true;  ///< as in SideFile
};

/// The configuration files of the known training systems, where those put them.
std::vector<Configuration> find_configuration(const std::filesystem::path& location);

/// The robot file and the scene, or the sled's settings, if the digests of the tree show that they
/// were saved with it.
std::vector<Configuration> find_task_files(const Checkpoint& checkpoint);

/// The names of the files directly in a folder, but for those that Orbax writes for a tree.
std::vector<std::string> list_own_files(const std::filesystem::path& folder);

/// The relative paths of all files under a folder, hidden ones included.
std::vector<std::string> list_files_under(const std::filesystem::path& folder);

}  // namespace motoric
