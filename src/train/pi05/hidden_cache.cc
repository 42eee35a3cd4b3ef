#include "train/pi05/hidden_cache.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "core/error.h"

namespace motoric::train::pi05 {

HiddenCache::HiddenCache(const std::filesystem::path& folder, std::size_t size)
    : folder_(folder), bytes_(size * sizeof(float)) {
  std::string name = folder / ".hidden-XXXXXX";
  descriptor_ = mkstemp(name.data());
  if (descriptor_ < 0) fail_to_keep();
  unlink(name.c_str());
}

HiddenCache::~HiddenCache() { close(descriptor_); }

void HiddenCache::write(std::size_t frame, std::span<const float> values) const {
  errno = ENOSPC;  // which a short write does not set
  const auto offset = static_cast<off_t>(places_.at(frame) * bytes_);
  if (pwrite(descriptor_, values.data(), bytes_, offset) != static_cast<ssize_t>(bytes_))
    fail_to_keep();
}

void HiddenCache::read(std::size_t frame, std::span<float> values) const {
  errno = EIO;
  const auto offset = static_cast<off_t>(places_.at(frame) * bytes_);
  if (pread(descriptor_, values.data(), bytes_, offset) != static_cast<ssize_t>(bytes_))
    fail_to_keep();
}

void HiddenCache::fail_to_keep() const {
  fail("{}: cannot keep hidden states there: {}; make room, or set cache_hidden_states to false",
       folder_.string(), std::strerror(errno));
}

}  // namespace motoric::train::pi05
