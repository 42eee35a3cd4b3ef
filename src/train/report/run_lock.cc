#include "report/run_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "checkpoint/io/disk.h"
#include "core/error.h"
#include "core/text.h"

namespace motoric::train {
namespace {

std::string this_process() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return fmt::format("process {} on {}\n", getpid(), host.data());
}

/// " (process 12 on lab-1)", or nothing if the holder has not yet signed.
std::string read_holder(int descriptor) {
  std::array<char, 320> text{};
  if (pread(descriptor, text.data(), text.size() - 1, 0) <= 0) return {};
  return fmt::format(" ({})", printable(trim(text.data())));
}

}  // namespace

RunLock::RunLock(const std::filesystem::path& folder) {
  ensure_folder(folder);
  const std::filesystem::path path = folder / ".lock";
  descriptor_ = open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
  if (descriptor_ < 0) fail_to_write(path);

  if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0) {
    if (errno == EWOULDBLOCK) {
      const std::string holder = read_holder(descriptor_);
      close(descriptor_);
      fail("{}: another run{} is writing there; wait for it, stop it, or give --out another folder",
           folder.string(), holder);
    }
    // Some clusters mount their file systems without locks.
    const char* const cause = std::strerror(errno);
    print_note(fmt::format("{}: cannot be locked: {}; see that no other run writes there",
                           folder.string(), cause));
  }
  const std::string holder = this_process();
  if (ftruncate(descriptor_, 0) != 0 || pwrite(descriptor_, holder.data(), holder.size(), 0) < 0) {
    close(descriptor_);
    fail_to_write(path);
  }
}

RunLock::~RunLock() { close(descriptor_); }

}  // namespace motoric::train
