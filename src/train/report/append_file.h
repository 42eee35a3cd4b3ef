#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace motoric::train {

/// A file that grows at its end. Nothing is buffered, so whoever watches it is up to date.
class AppendFile {
 public:
  /// Opens or makes the file, and keeps its first `size` bytes.
  AppendFile(std::filesystem::path path, std::uint64_t size);
  AppendFile(const AppendFile&) = delete;
  AppendFile& operator=(const AppendFile&) = delete;
  ~AppendFile();

  void append(std::string_view bytes);
  /// Returns once all is on the disk.
  void sync();
  /// Whether another program has removed, replaced or resized the file.
  bool was_disturbed() const;

 private:
  std::filesystem::path path_;
  std::uint64_t size_;
  int descriptor_;
};

}  // namespace motoric::train
