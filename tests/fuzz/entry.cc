// libFuzzer's way in. The program fuzz_<name> explores the target of that name.

#include <unistd.h>

#include <cstdint>

#include "checkpoint/limits.h"
#include "core/error.h"
#include "targets.h"

namespace {

namespace fs = std::filesystem;
using motoric::fuzz::Target;

struct Session {
  const Target* target = nullptr;
  fs::path scratch;

  ~Session() {
    std::error_code ignored;
    fs::remove_all(scratch, ignored);
  }
} session;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer sets these names.
extern "C" MOTORIC_API int LLVMFuzzerInitialize(int* /*argc*/, char*** argv) {
  const std::string program = fs::path(**argv).filename();
  for (const Target& target : motoric::fuzz::targets()) {
    if (program == fmt::format("fuzz_{}", target.name)) session.target = &target;
  }
  if (session.target == nullptr) motoric::fail("{}: is named after no target", program);
  session.scratch = fs::temp_directory_path() / fmt::format("motoric-{}-{}", program, getpid());
  fs::create_directory(session.scratch);
  motoric::limits::configure(motoric::fuzz::tight_limits);
  return 0;
}

extern "C" MOTORIC_API int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  session.target->run({reinterpret_cast<const char*>(data), size}, session.scratch);
  return 0;
}
// NOLINTEND(readability-identifier-naming)
