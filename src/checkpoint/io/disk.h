#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

/// The operations that change the disk. Each throws an error that names the file and the cause.
namespace motoric {

/// A file that did not exist, written from front to back.
class NewFile {
 public:
  explicit NewFile(std::filesystem::path path);
  NewFile(const NewFile&) = delete;
  NewFile& operator=(const NewFile&) = delete;
  ~NewFile();

  std::uint64_t size() const { return written_ + buffer_.size(); }
  void append(std::string_view bytes);
  void append(std::span<const std::byte> bytes);
  /// Replaces bytes that were appended.
  void rewrite(std::uint64_t offset, std::string_view bytes);
  /// Returns once all is on the disk.
  void finish();

 private:
  void write_out(std::string_view bytes);
  void write_at(std::uint64_t offset, std::string_view bytes);

  std::filesystem::path path_;
  int descriptor_;
  std::string buffer_;
  std::uint64_t written_ = 0;
  std::uint64_t sent_ = 0;  ///< to the disk, without waiting
};

void write_new_file(const std::filesystem::path& path, std::string_view bytes);

/// Makes the folders of `relative` that are not yet under `root`. It never makes `root`, so a draft
/// that was taken away cannot grow back in part.
void make_folders(const std::filesystem::path& root, const std::filesystem::path& relative);
/// Makes a folder and those above it, durably.
void ensure_folder(const std::filesystem::path& folder);

/// Waits until a file's bytes, or a folder's names, are on the disk.
void flush(const std::filesystem::path& path);

/// Removes a file or a folder, without following links. What cannot be removed stays.
void remove_quietly(const std::filesystem::path& path) noexcept;

/// Takes its cause from errno.
[[noreturn]] void fail_to_write(const std::filesystem::path& path);

}  // namespace motoric
