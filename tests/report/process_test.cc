#include <gtest/gtest.h>
#include <unistd.h>

#include <array>

#include "core/interrupt.h"
#include "report/run_lock.h"
#include "support/support.h"

namespace motoric::train {
namespace {

using testing::ExitedWithCode;
using testing::KilledBySignal;

TEST(RunLock, KeepsOutASecondRunAndNamesTheFirst) {
  const test::ScratchFolder scratch;
  const std::filesystem::path folder = scratch.path() / "runs/walk";
  {
    const RunLock first(folder);
    EXPECT_TRUE(test::fails_with([&] { RunLock{folder}; },
                                 {"runs/walk", "process " + std::to_string(getpid()), "--out"}));
  }
  EXPECT_NO_THROW(RunLock{folder});
}

TEST(RunLock, EndsWithAKilledRun) {
  const test::ScratchFolder folder;
  const auto be_killed = [&] {
    const RunLock lock(folder.path());
    std::raise(SIGKILL);
  };
  EXPECT_EXIT(be_killed(), KilledBySignal(SIGKILL), "");
  EXPECT_NO_THROW(RunLock{folder.path()});
}

TEST(Interrupt, TheFirstSignalIsARequest) {
  const auto run = [](int number) {
    const Interrupt interrupt;
    if (interrupt.requested()) _exit(1);
    std::raise(number);
    std::raise(number);  // as from `timeout`
    _exit(interrupt.requested() ? 0 : 1);
  };
  EXPECT_EXIT(run(SIGINT), ExitedWithCode(0), "^interrupted: the run will save and stop");
  EXPECT_EXIT(run(SIGTERM), ExitedWithCode(0), "^interrupted: the run will save and stop");
}

TEST(Interrupt, ALaterSignalEndsTheProcess) {
  const auto run = [] {
    const Interrupt interrupt;
    std::raise(SIGTERM);
    usleep(550'000);
    std::raise(SIGINT);
  };
  EXPECT_EXIT(run(), KilledBySignal(SIGINT), "");
}

TEST(Interrupt, AClosedPipeDoesNotPreventTheSave) {
  const auto run = [] {
    std::array<int, 2> ends{};
    if (pipe(ends.data()) != 0) _exit(1);
    close(ends[0]);
    dup2(ends[1], STDERR_FILENO);
    const Interrupt interrupt;
    std::raise(SIGINT);
    _exit(interrupt.requested() ? 0 : 1);
  };
  EXPECT_EXIT(run(), ExitedWithCode(0), "");
}

TEST(Interrupt, EndsWithTheObject) {
  const auto run = [] {
    Interrupt{};
    std::raise(SIGTERM);
  };
  EXPECT_EXIT(run(), KilledBySignal(SIGTERM), "");
}

}  // namespace
}  // namespace motoric::train
