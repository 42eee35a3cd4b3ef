#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>

namespace motoric {

/// A regular file, open for reading. None outlives the call that needs it, so a checkpoint of any
/// number of files holds no descriptor.
class InputFile {
 public:
  /// Throws, with a diagnosis, unless the file has at least `needed_bytes`.
  explicit InputFile(const std::filesystem::path& path, std::uint64_t needed_bytes = 0);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  std::uint64_t size() const;
  void read_at(std::uint64_t offset, std::span<std::byte> output) const;

  /// The whole file, for as long as this object lasts. Only the pages that are looked at are read.
  std::string_view map();

 private:
  [[noreturn]] void fail_from_errno() const;

  std::filesystem::path path_;
  int descriptor_ = -1;
  std::span<char> mapping_;
};

}  // namespace motoric
