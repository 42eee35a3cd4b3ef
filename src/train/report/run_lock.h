#pragma once

#include <filesystem>

namespace motoric::train {

/// Keeps other runs out of a folder while it lives. The lock is the kernel's, on the file .lock, so
/// it ends with the process however that ends. The file stays, and means nothing by itself.
class RunLock {
 public:
  /// Makes the folder if need be. Throws at once if another run holds it.
  explicit RunLock(const std::filesystem::path& folder);
  RunLock(const RunLock&) = delete;
  RunLock& operator=(const RunLock&) = delete;
  ~RunLock();

 private:
  int descriptor_;
};

}  // namespace motoric::train
