#include "checkpoint/limits.h"
#include "core/file.h"
#include "support/support.h"
#include "targets.h"

namespace motoric::fuzz {
namespace {

namespace fs = std::filesystem;

/// A seed that is refused at its first byte would lead the fuzzer nowhere, so each must be
/// accepted, but for those named finding_*, which once did harm.
TEST(Seeds, SoundOnesAreAcceptedAndFindingsDoNoHarm) {
  limits::configure(tight_limits);
  const test::ScratchFolder scratch;
  for (const Target& target : targets()) {
    const fs::path folder = test::source_path("tests/fuzz/seeds") / target.name;
    EXPECT_FALSE(fs::is_empty(folder)) << folder;
    for (const fs::path& seed : fs::directory_iterator(folder)) {
      SCOPED_TRACE(seed);
      const bool accepted = target.run(read_file(seed, limits::mebibyte), scratch.path());
      EXPECT_TRUE(accepted || seed.filename().string().starts_with("finding_"));
    }
  }
}

}  // namespace
}  // namespace motoric::fuzz
