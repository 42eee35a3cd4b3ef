#include "controller/replay.h"
#include "bench_robot.h"
#include "flight/log_reader.h"
#include "flight/recorder.h"

namespace motoric::controller {
namespace {

using test::BenchRobot;
using test::TreeFile;

const ReplayOptions quietly{.policy = {.on_note = [](std::string_view) {}}};

TEST(Replay, StateDrawsRestartsAndSwapsAllComeBackBitForBit) {
  BenchRobot robot({.log = "log.mcap", .sample = true, .seed = 5}, "recurrent_ppo");
  const TreeFile other = TreeFile::of_family("residual_ppo");
  std::size_t acts = 0;
  for (int i = 0; i < 200; ++i) {
    if (i % 50 == 0) robot.controller.start();
    if (i % 50 == 45) robot.controller.stop();
    if (i == 120) robot.controller.swap(other.save());
    robot.controller.warm();
    acts += robot.wiggle(0.01).acted ? 1 : 0;
  }
  robot.controller.close_log();

  const std::filesystem::path log = robot.folder.path() / "log.mcap";
  const Replay same = replay(log, quietly);
  EXPECT_EQ(same.compared, acts);
  EXPECT_EQ(same.differing, 0U);
  EXPECT_TRUE(same.is_finished);

  // The first policy alone differs from the step at which the other took over.
  ReplayOptions first_only = quietly;
  first_only.location = robot.policy;
  const Replay changed = replay(log, first_only);
  ASSERT_TRUE(changed.first);
  EXPECT_NEAR(changed.first->seconds, 1.2, 1e-6);
  EXPECT_EQ(changed.differing, acts - changed.first->step);
}

/// A copy of a log that lacks the policy's step 5.
std::filesystem::path lose_a_step(const std::filesystem::path& path) {
  const flight::LogReader log(path);
  std::filesystem::path copy = path.parent_path() / "lossy.mcap";
  flight::Recorder recorder(copy, log.manifest());
  recorder.add_policy(log.policy(0));
  log.each_step([&](const flight::LoggedStep& step) {
    if (step.step != 5) recorder.add_policy_step(step);
  });
  return copy;
}

TEST(Replay, StepsThatDependOnALostOneAreCountedAndNotBlamed) {
  for (const auto& [family, samples, unchecked] :
       {std::tuple{"mlp_ppo", false, 0U}, {"recurrent_ppo", false, 4U}, {"mlp_ppo", true, 14U}}) {
    BenchRobot robot({.log = "log.mcap", .sample = samples}, family);
    for (int i = 0; i < 22; ++i) {
      i % 11 == 10 ? robot.controller.stop() : robot.controller.start();
      static_cast<void>(robot.wiggle());
    }
    robot.controller.close_log();
    const Replay result = replay(lose_a_step(robot.folder.path() / "log.mcap"), quietly);
    EXPECT_EQ(result.lost, 1U);
    EXPECT_EQ(result.unchecked, unchecked);
    EXPECT_EQ(result.compared, 19 - unchecked);
    EXPECT_EQ(result.differing, 0U);
  }
}

TEST(Replay, ALogOfVersion1StillOpens) {
  const ReplayOptions options{.location = test::source_path("examples/cartpole/policy"),
                              .policy = quietly.policy,
                              .tolerance = 1e-5};
  const Replay result = replay(test::source_path("tests/fixtures/flight_v1.mcap"), options);
  EXPECT_EQ(result.compared, 20U);
  EXPECT_EQ(result.differing, 0U);
}

}  // namespace
}  // namespace motoric::controller
