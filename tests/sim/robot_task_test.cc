#include "sim/robot_task.h"

#include <cmath>

#include "sim/episodes.h"
#include "support/support.h"

namespace motoric::sim {
namespace {

using test::fails_with;

// Three masses of 1 kg that slide without gravity, each with another actuator or none, and a
// floating body that starts turned a quarter to the left.
constexpr std::string_view task_scene = R"(<mujoco>
  <option timestep="0.001" gravity="0 0 0"/>
  <default><geom size="0.1" mass="1" contype="0"/><joint type="slide"/></default>
  <worldbody>
    <body><joint name="servo"/><geom/></body>
    <body><joint name="motor"/><geom/></body>
    <body><joint name="idle"/><geom/></body>
    <body name="trunk"><freejoint/><geom/><site name="imu" euler="0 0 90"/></body>
  </worldbody>
  <actuator>
    <motor joint="motor" gear="3"/>
    <position joint="servo" kp="25" kv="5" gear="2"/>
  </actuator>
  <sensor><clock/><velocimeter name="velocity" site="imu"/></sensor>
  <keyframe>
    <key name="still"/>
    <key name="moving" qpos="0 0 0  0 0 2  1 0 0 1" qvel="0 0 1  0 1 0  0 0 0"/>
  </keyframe>
</mujoco>)";

constexpr std::string_view task_robot = R"(version: 1
scene: scene.xml
keyframe: still
control_period: 0.02
episode_steps: 5
joints: {names: [motor, servo, idle], default: 0, kp: 100, kd: 20}
action: {type: position, joints: [motor, servo]}
observation: [{term: joint_position}]
reward: [{term: alive, weight: 2}]
)";

/// Always gives the same action.
struct SteadyAgent final : Agent {
  std::size_t observation_size() const override { return 3; }
  std::size_t action_size() const override { return 2; }
  void reset() override { ++resets; }
  void act(std::span<const float> observation, std::span<float> action) override {
    seen.insert(seen.end(), observation.begin(), observation.end());
    std::ranges::fill(action, 1.0F);
  }

  int resets = 0;
  std::vector<float> seen;
};

class RobotTaskTest : public testing::Test {
 protected:
  RobotTask open(const Overrides& overrides = {}, const std::filesystem::path& xml = {}) const {
    folder.write("scene.xml", task_scene);
    return {robot::RobotFile(folder.write("robot.yaml", task_robot), overrides), xml};
  }

  /// The observation after this many steps with every action at 1.
  std::vector<float> after(int steps, const Overrides& overrides) const {
    RobotTask task = open(overrides);
    task.reset(0);
    const std::vector<float> ones(2, 1);
    for (int i = 0; i < steps; ++i) task.step(ones);
    return {task.observation().begin(), task.observation().end()};
  }

  /// Every observation of a run.
  std::vector<float> watch(const Overrides& overrides, const EpisodeOptions& options) const {
    RobotTask task = open(overrides);
    SteadyAgent agent;
    run_episodes(task, agent, options);
    return agent.seen;
  }

  test::ScratchFolder folder;
};

TEST_F(RobotTaskTest, AServoAndAMotorBothFollowTheFilesGainsWhateverTheirGears) {
  // Critically damped at ω = 10: q = 1 − (1 + ωt)·exp(−ωt). Euler's error is of the order ω·dt.
  const std::vector<float> position = after(10, {});
  EXPECT_NEAR(position[0], 1 - 3 * std::exp(-2), 1e-2);
  EXPECT_NEAR(position[1], position[0], 1e-6);
  EXPECT_EQ(position[2], 0);
}

TEST_F(RobotTaskTest, AServoKeepsTheScenesGainsIfTheFileHasNone) {
  const Overrides no_gains{{"joints", "{names: servo, default: 0}"}, {"action.joints", "servo"}};
  EXPECT_NEAR(after(10, no_gains)[0], after(10, {})[1], 1e-6);
}

TEST_F(RobotTaskTest, ATorqueIgnoresTheGearAndAControlDoesNot) {
  const auto speed = [&](const std::string& type) {
    return after(50, {{"joints", "{names: motor}"},
                      {"action", "{type: " + type + "}"},
                      {"observation", "[{term: joint_velocity}, {term: joint_torque}]"}});
  };
  EXPECT_EQ(speed("torque"), (std::vector<float>{1, 1}));
  EXPECT_EQ(speed("control"), (std::vector<float>{3, 3}));
}

TEST_F(RobotTaskTest, AJointThatTheActionLeavesOutHoldsItsDefault) {
  EXPECT_NEAR(after(100, {{"action.joints", "motor"}, {"joints.default", "0.5"}})[1], 0.5, 1e-4);
}

TEST_F(RobotTaskTest, DampingReplacesTheScenes) {
  // From 1 m/s, a mass of 1 kg coasts 1 / damping.
  EXPECT_NEAR(after(100, {{"keyframe", "moving"}, {"joints.damping", "[0, 0, 10]"}})[2], 0.1, 2e-3);
}

TEST_F(RobotTaskTest, ADelayShiftsTheMotionByThatManySteps) {
  EXPECT_EQ(after(3, {{"delay", "3"}}), after(0, {}));
  EXPECT_EQ(after(7, {{"delay", "3"}}), after(4, {}));
}

TEST_F(RobotTaskTest, TheBaseMovesInItsOwnFrameAsAFreeJointABodyOrASite) {
  Overrides overrides{{"keyframe", "moving"},
                      {"observation",
                       "[{term: base_linear_velocity, select: [0, 1]}, {term: base_position, "
                       "select: 2}, {term: sensor, name: velocity, select: 1}]"}};
  const auto expect_reading = [&](std::vector<float> expected) {
    const std::vector<float> seen = after(1, overrides);
    for (std::size_t i = 0; i < 4; ++i) EXPECT_NEAR(seen[i], expected[i], 1e-6) << i;
  };
  expect_reading({1, 0, 2, -1});
  overrides["base"] = "trunk";
  expect_reading({1, 0, 2, -1});
  overrides["base"] = "imu";
  expect_reading({0, -1, 2, -1});
}

TEST_F(RobotTaskTest, APushChangesTheSpeedByItsVelocityOnceItsIntervalHasPassed) {
  Overrides overrides{{"push", "{velocity: 2, interval: 0.1}"},
                      {"observation", "[{term: base_linear_velocity}, {term: joint_velocity}]"}};
  EXPECT_EQ(after(5, overrides)[0], 0);
  const std::vector<float> pushed = after(6, overrides);
  EXPECT_NEAR(std::hypot(pushed[0], pushed[1]), 2, 1e-6);
  overrides["push.joint"] = "idle";
  EXPECT_EQ(std::abs(after(6, overrides)[5]), 2);
}

TEST_F(RobotTaskTest, OnlyNoiseAndPushesDependOnTheSeed) {
  const Overrides noise{{"observation.0.noise", "0.1"}};
  const Overrides pushes{{"push", "{velocity: [1, 2], interval: 0, joint: idle}"}};
  EXPECT_EQ(watch({}, {.seed = 1}), watch({}, {.seed = 2}));
  for (const Overrides& random : {noise, pushes}) {
    EXPECT_EQ(watch(random, {.seed = 1}), watch(random, {.seed = 1}));
    EXPECT_NE(watch(random, {.seed = 1}), watch(random, {.seed = 2}));
    const std::vector<float> two = watch(random, {.episodes = 2});
    EXPECT_FALSE(std::equal(two.begin(), two.begin() + 15, two.begin() + 15));
  }
}

TEST_F(RobotTaskTest, EachEpisodeStartsAfresh) {
  const std::vector<float> two = watch({{"delay", "2"}}, {.episodes = 2});
  ASSERT_EQ(two.size(), 30U);
  EXPECT_TRUE(std::equal(two.begin(), two.begin() + 15, two.begin() + 15));
}

TEST_F(RobotTaskTest, AFallEndsTheEpisodeAndIsCounted) {
  RobotTask task = open(
      {{"keyframe", "moving"}, {"fall", "[{term: joint_position, joints: idle, above: 0.15}]"}});
  SteadyAgent agent;
  const Summary summary = run_episodes(task, agent, {.episodes = 3, .steps = 100});
  EXPECT_EQ(summary.falls, 3U);
  EXPECT_EQ(summary.steps, 24U);
  EXPECT_EQ(summary.latency.count(), 24U);
  EXPECT_EQ(summary.mean_return(), 16);
  EXPECT_EQ(summary.successes, std::nullopt);
  EXPECT_NEAR(summary.base_velocity.value()[0], 1, 1e-9);
  EXPECT_EQ(agent.resets, 3);
}

TEST_F(RobotTaskTest, DivergingPhysicsIsAnErrorAndLeavesNoLog) {
  EXPECT_TRUE(fails_with([&] { watch({{"joints.kp", "1e9"}}, {}); },
                         {"episode 1, step 1", "diverged", "physics_step"}));
  EXPECT_FALSE(std::filesystem::exists("MUJOCO_LOG.TXT"));
}

TEST_F(RobotTaskTest, EveryFatalErrorOfMuJoCoThrows) {
  for (int time = 0; time < 2; ++time) {
    Scene broken(folder.write("scene.xml", task_scene));
    broken.model().opt.integrator = -1;
    EXPECT_TRUE(fails_with([&] { broken.step(); }, {"MuJoCo", "integrator"}));
  }
}

TEST_F(RobotTaskTest, WhatTheSceneLacksIsNamed) {
  for (const auto& mistake : std::initializer_list<std::array<std::string, 3>>{
           {"scene", "absent.xml", "give --scene"},
           {"scene", "null", "give --scene"},
           {"keyframe", "movin", "mean 'moving'?"},
           {"camera", "side", "no camera 'side'; there are none"},
           {"base", "trunc", "mean 'trunk'?"},
           {"physics_step", "0.003", "6.667 physics steps"},
           {"action.joints", "[motor, idle]", "'idle' has 0 actuators"},
           {"joints.kd", "null", "'motor' has a plain motor"},
           {"push", "1", "{velocity: 1"},
           {"delay", "-1", "from 0 to 1,000"},
       }) {
    EXPECT_TRUE(fails_with([&] { open({{mistake[0], mistake[1]}}); }, {mistake[2]}));
  }
  EXPECT_TRUE(
      fails_with([&] { open({{"joints", "{names: [motor, servo]}"}, {"action.type", "torque"}}); },
                 {"'servo' is not a motor"}));
  EXPECT_TRUE(fails_with([&] { open({}, folder.write("cut.xml", task_scene.substr(0, 99))); },
                         {"cut.xml", "MuJoCo can read"}));
}

}  // namespace
}  // namespace motoric::sim
