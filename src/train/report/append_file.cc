#include "report/append_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "checkpoint/io/disk.h"

namespace motoric::train {

AppendFile::AppendFile(std::filesystem::path path, std::uint64_t size)
    : path_(std::move(path)),
      size_(size),
      descriptor_(open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail_to_write(path_);
  if (ftruncate(descriptor_, size) != 0) {
    close(descriptor_);
    fail_to_write(path_);
  }
}

AppendFile::~AppendFile() { close(descriptor_); }

void AppendFile::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_to_write(path_);
    size_ += count;
    bytes.remove_prefix(count);
  }
}

void AppendFile::sync() {
  if (fsync(descriptor_) != 0) fail_to_write(path_);
}

bool AppendFile::was_disturbed() const {
  struct stat named{};
  struct stat held{};
  return stat(path_.c_str(), &named) != 0 || fstat(descriptor_, &held) != 0 ||
         named.st_ino != held.st_ino || static_cast<std::uint64_t>(named.st_size) != size_;
}

}  // namespace motoric::train
