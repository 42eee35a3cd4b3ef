#pragma once

#include <filesystem>
#include <memory>

#include "sim/episodes.h"

namespace motoric::sim {

/// Writes a row for each step, into a file that appears once it is finished.
class Record : public Watcher {
 public:
  /// By the name's ending: a NumPy archive, or SimDist's episodes in HDF5. `task` must outlive it.
  static std::unique_ptr<Record> open(const std::filesystem::path& path, Task& task);

  virtual void finish() = 0;
};

}  // namespace motoric::sim
