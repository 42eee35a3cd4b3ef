#include "checkpoint/io/disk.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <utility>
#include <vector>

#include "core/error.h"

namespace motoric {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t buffer_bytes = std::size_t{64} << 10U;
constexpr std::size_t writeback_bytes = std::size_t{4} << 20U;

void make_folder(const fs::path& folder) {
  if (mkdir(folder.c_str(), 0777) != 0 && errno != EEXIST) fail_to_write(folder);
}

}  // namespace

NewFile::NewFile(fs::path path)
    : path_(std::move(path)),
      descriptor_(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail_to_write(path_);
}

NewFile::~NewFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

void NewFile::append(std::string_view bytes) {
  if (buffer_.size() + bytes.size() > buffer_bytes) {
    write_out(buffer_);
    buffer_.clear();
  }
  if (bytes.size() > buffer_bytes) {
    write_out(bytes);
  } else {
    buffer_ += bytes;
  }
}

void NewFile::append(std::span<const std::byte> bytes) {
  append({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

void NewFile::rewrite(std::uint64_t offset, std::string_view bytes) {
  write_out(std::exchange(buffer_, {}));
  write_at(offset, bytes);
}

void NewFile::finish() {
  write_out(std::exchange(buffer_, {}));
  if (fsync(descriptor_) != 0 || close(std::exchange(descriptor_, -1)) != 0) fail_to_write(path_);
}

void NewFile::write_out(std::string_view bytes) {
  write_at(written_, bytes);
  written_ += bytes.size();
  if (written_ - sent_ < writeback_bytes) return;
  // The disk works while the rest is encoded, and little is left for fsync, which reports errors.
  sync_file_range(descriptor_, sent_, written_ - sent_, SYNC_FILE_RANGE_WRITE);
  sent_ = written_;
}

void NewFile::write_at(std::uint64_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(descriptor_, bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_to_write(path_);
    offset += count;
    bytes.remove_prefix(count);
  }
}

void write_new_file(const fs::path& path, std::string_view bytes) {
  NewFile file(path);
  file.append(bytes);
  file.finish();
}

void make_folders(const fs::path& root, const fs::path& relative) {
  fs::path folder = root;
  for (const fs::path& name : relative) {
    if (!name.empty()) make_folder(folder /= name);
  }
}

void ensure_folder(const fs::path& folder) {
  std::error_code ignored;
  if (!folder.has_relative_path() || fs::exists(folder, ignored)) return;
  ensure_folder(folder.parent_path());
  make_folder(folder);
  flush(folder.parent_path());
}

void flush(const fs::path& path) {
  const int descriptor = open(path.empty() ? "." : path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) fail_to_write(path);
  const int cause = fsync(descriptor) == 0 ? 0 : errno;
  close(descriptor);
  errno = cause;
  // Some network file systems cannot flush a folder, and need not.
  if (cause != 0 && cause != EINVAL && cause != ENOTSUP) fail_to_write(path);
}

void remove_quietly(const fs::path& path) noexcept try {
  if (fs::is_directory(fs::symlink_status(path))) {
    for (const fs::path& child : std::vector<fs::path>(fs::directory_iterator(path), {})) {
      remove_quietly(child);
    }
  }
  std::remove(path.c_str());
} catch (const std::exception&) {
  return;  // the next save tries again
}

void fail_to_write(const fs::path& path) {
  const int cause = errno;
  const bool is_full = cause == ENOSPC || cause == EDQUOT || cause == EFBIG;
  fail("{}: cannot be written: {}; {}", path.string(), std::strerror(cause),
       is_full ? "make room on the disk, or save to another"
               : "check the folder, its permissions and its disk");
}

}  // namespace motoric
