#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace motoric {

/// Whether the path leads to anything. One that cannot be followed does not.
bool is_there(const std::filesystem::path& path);

/// The whole of a file. Throws if it cannot be read, or holds more than `max_bytes`.
std::string read_file(const std::filesystem::path& path, std::size_t max_bytes);

/// The same for text as people save it: UTF-8 comes back, without a byte-order mark, from UTF-8 or
/// UTF-16. A Git LFS pointer in the file's place is an error that says so.
std::string read_text_file(const std::filesystem::path& path, std::size_t max_bytes);

/// A file that appears whole or not at all: write to `draft()`, then `commit()`. Until then a file
/// of the same name is left as it was. Made before the work, it finds a bad path at once.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  const std::filesystem::path& path() const { return path_; }
  const std::filesystem::path& draft() const { return draft_; }
  void commit();

 private:
  std::filesystem::path path_;
  std::filesystem::path draft_;
};

}  // namespace motoric
