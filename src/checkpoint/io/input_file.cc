#include "checkpoint/io/input_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "checkpoint/io/diagnosis.h"

namespace motoric {

InputFile::InputFile(const std::filesystem::path& path, std::uint64_t needed_bytes) : path_(path) {
  require_file(path, needed_bytes);
  descriptor_ = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor_ < 0) fail_from_errno();
}

InputFile::~InputFile() {
  if (!mapping_.empty()) munmap(mapping_.data(), mapping_.size());
  close(descriptor_);
}

std::uint64_t InputFile::size() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) fail_from_errno();
  return status.st_size;
}

void InputFile::read_at(std::uint64_t offset, std::span<std::byte> output) const {
  while (!output.empty()) {
    const ssize_t count = pread(descriptor_, output.data(), output.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_from_errno();
    if (count == 0) {
      fail("{}: shrank while it was read; wait for whatever is writing it", path_.string());
    }
    offset += count;
    output = output.subspan(count);
  }
}

std::string_view InputFile::map() {
  if (const std::size_t length = size(); mapping_.empty() && length > 0) {
    void* const start = mmap(nullptr, length, PROT_READ, MAP_PRIVATE, descriptor_, 0);
    if (start == MAP_FAILED) fail_from_errno();
    // Either reading ahead or a huge page would bring in the arrays around each header.
    madvise(start, length, MADV_RANDOM);
#ifdef MADV_NOHUGEPAGE
    madvise(start, length, MADV_NOHUGEPAGE);
#endif
    mapping_ = {static_cast<char*>(start), length};
  }
  return {mapping_.data(), mapping_.size()};
}

void InputFile::fail_from_errno() const {
  fail("{}: cannot be read: {}; check its permissions and its disk", path_.string(),
       std::strerror(errno));
}

}  // namespace motoric
