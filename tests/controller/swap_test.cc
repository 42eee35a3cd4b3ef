#include <unistd.h>

#include <atomic>
#include <fstream>
#include <thread>

#include "bench_robot.h"

namespace motoric {
namespace {

using test::BenchRobot;
using test::fails_with;
using test::TreeFile;

TEST(Swap, TheNextStepIsTheNewPolicys) {
  BenchRobot robot;
  BenchRobot twin({}, "recurrent_ppo");
  robot.controller.start();
  twin.controller.start();
  EXPECT_EQ(robot.step().policy, 0U);
  EXPECT_EQ(robot.controller.swap(robot.policy), 1U);  // and is overtaken before any step
  EXPECT_EQ(robot.controller.swap(twin.policy), 2U);
  for (int i = 0; i < 3; ++i) {
    EXPECT_EQ(robot.step().policy, 2U);
    EXPECT_TRUE(twin.step().acted);
    EXPECT_EQ(robot.target(0).position, twin.target(0).position);
  }
}

TEST(Swap, APolicyThatDoesNotFitIsRefusedAndTheOldOneRunsOn) {
  BenchRobot robot;
  robot.controller.start();
  static_cast<void>(robot.step());
  const double before = robot.target(0).position;
  const auto swapping = [&](const std::filesystem::path& path) {
    return [&robot, path] { robot.controller.swap(path); };
  };
  EXPECT_TRUE(fails_with(swapping(robot.folder.path() / "absent"), {"absent"}));
  EXPECT_TRUE(
      fails_with(swapping(test::source_path("examples/cartpole/policy")), {"the policy takes 5"}));

  TreeFile overflowing = TreeFile::of_family("mlp_ppo");
  overflowing.add("params/log_std", {3}, 200, 201);
  EXPECT_TRUE(fails_with(swapping(overflowing.save()), {"trial step"}));

  // The same sizes, but trained with another scale.
  const TreeFile stranger = TreeFile::of_family("mlp_ppo");
  const std::filesystem::path carried = stranger.save().parent_path() / "robot.yaml";
  std::string text(test::three_joints);
  std::ofstream(carried) << text.replace(text.find("0.5"), 3, "0.7");
  EXPECT_TRUE(fails_with(swapping(stranger.save()), {"'action.scale'"}));

  EXPECT_EQ(robot.step().policy, 0U);
  EXPECT_EQ(robot.target(0).position, before);
  std::ofstream(carried) << text.replace(text.find("0.7"), 3, "5e-1");
  EXPECT_EQ(robot.controller.swap(stranger.save()), 1U);
}

std::int64_t resident_bytes() {
  std::int64_t size = 0;
  std::int64_t resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident * getpagesize();
}

TEST(Swap, ManyBesideARecordingLoopKeepMemoryFlat) {
  // A sanitizer is far slower, and holds on to what is freed.
  constexpr bool is_whole = std::string_view(MOTORIC_SANITIZE).empty();
  constexpr std::uint64_t swaps = is_whole ? 1000 : 20;
  constexpr std::uint64_t steps_a_swap = is_whole ? 1000 : 50;

  BenchRobot robot({.log = "log.mcap"});
  const TreeFile other = TreeFile::of_family("recurrent_ppo");
  const std::array paths{robot.policy, other.save()};
  std::atomic<std::uint64_t> allowed = 0;
  std::jthread swapper([&] {
    for (std::uint64_t i = 1; i <= swaps; ++i) {
      while (allowed < i) std::this_thread::yield();
      robot.controller.swap(paths[i % 2], {.on_note = [](std::string_view) {}});
    }
  });

  robot.controller.start();
  std::int64_t settled = 0;
  for (std::uint64_t i = 1; i <= swaps; ++i) {
    allowed = i;
    for (std::uint64_t step = 1; step < steps_a_swap; ++step) EXPECT_TRUE(robot.wiggle().acted);
    while (robot.wiggle().policy < i) std::this_thread::yield();
    if (i == swaps / 5) settled = resident_bytes();
  }
  // A policy that stayed would be 70 KiB, and there are 400 of those after it has settled.
  if (is_whole) {
    EXPECT_LT(resident_bytes() - settled, 2 << 20);
  }
  robot.controller.close_log();
}

}  // namespace
}  // namespace motoric
