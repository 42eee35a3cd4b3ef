// What a robot file draws at random or changes in the model, and what it reads from the feet.

#include <algorithm>
#include <cmath>
#include <set>

#include "sim/robot_task.h"
#include "support/support.h"

namespace motoric::sim {
namespace {

using test::fails_with;
using Floats = std::vector<float>;

// A sled of 4 kg on two feet, and two masses of 1 kg that slide by themselves.
constexpr std::string_view drawn_scene = R"(<mujoco>
  <option timestep="0.002"/>
  <default><joint type="slide" axis="1 0 0" range="-1 1"/><geom size="0.05" mass="0"/></default>
  <worldbody>
    <geom type="plane" size="0 0 1" pos="0 0 -1" friction="0.9" priority="1"/>
    <body name="sled" pos="0 0 -0.9">
      <freejoint/>
      <inertial pos="0.01 0 0" mass="4" diaginertia="0.1 0.1 0.1"/>
      <geom name="front" pos="0.3 0 -0.05"/>
      <geom name="paint" contype="0" conaffinity="0"/>
      <body name="rear" pos="-0.3 0 -0.05"><geom pos="0 0.2 0"/><geom type="box" size="0.05 0.05 0.05" pos="0 -0.2 0"/></body>
    </body>
    <body name="a" pos="0 5 0"><joint name="servo"/><geom mass="1"/></body>
    <body name="b" pos="0 9 0"><joint name="motor"/><geom mass="1"/></body>
  </worldbody>
  <actuator>
    <position joint="servo" gear="2" forcerange="-20 20"/>
    <motor joint="motor" gear="4" ctrlrange="-10 10"/>
  </actuator>
</mujoco>)";

constexpr std::string_view drawn_robot = R"(version: 1
scene: scene.xml
control_period: 0.02
joints: {names: [servo, motor], default: 0, kp: 100, kd: 20}
action: {type: position, scale: 0.2}
feet: [front, rear]
observation: [{term: joint_position}]
)";

class DrawsTest : public testing::Test {
 protected:
  RobotTask open(const Overrides& overrides) const {
    return {robot::RobotFile(file, overrides), {}};
  }

  /// The observation after this many more steps with every action at 1.
  static Floats after(int steps, Task& task) {
    for (int i = 0; i < steps; ++i) task.step(Floats(2, 1));
    return {task.observation().begin(), task.observation().end()};
  }

  Floats after(int steps, const Overrides& overrides) const {
    RobotTask task = open(overrides);
    task.reset(0);
    return after(steps, task);
  }

  /// Expects each element that is seen after `steps` to fill its range over many episodes.
  void expect_spread(const Overrides& overrides, int steps, const Floats& low,
                     const Floats& high) const {
    RobotTask task = open(overrides);
    std::vector<std::set<float>> seen(low.size());
    for (std::uint64_t seed = 0; seed < 200; ++seed) {
      task.reset(seed);
      const Floats values = after(steps, task);
      for (std::size_t i = 0; i < low.size(); ++i) seen[i].insert(values.at(i));
    }
    for (std::size_t i = 0; i < low.size(); ++i) {
      // 200 uniform draws miss the last twentieth of a range once in 30,000 times.
      const float gap = (high[i] - low[i]) / 20;
      EXPECT_NEAR(*seen[i].begin(), low[i] + gap / 2, gap / 2 + 1e-5) << i;
      EXPECT_NEAR(*seen[i].rbegin(), high[i] - gap / 2, gap / 2 + 1e-5) << i;
    }
  }

  static void expect_near(const Floats& actual, const Floats& expected, double tolerance) {
    ASSERT_EQ(actual.size(), expected.size());
    for (std::size_t i = 0; i < actual.size(); ++i)
      EXPECT_NEAR(actual[i], expected[i], tolerance) << i;
  }

  void edit_scene(
      std::initializer_list<std::pair<std::string_view, std::string_view>> edits) const {
    std::string xml(drawn_scene);
    for (const auto& [old, with] : edits) xml.replace(xml.find(old), old.size(), with);
    folder.write("scene.xml", xml);
  }

  test::ScratchFolder folder;
  std::filesystem::path scene_file = folder.write("scene.xml", drawn_scene);
  std::filesystem::path file = folder.write("robot.yaml", drawn_robot);
};

TEST_F(DrawsTest, ACommandFillsItsRangeAndAListPinsIt) {
  Overrides overrides{{"command", "{low: [-1, 2], high: [0, 2]}"},
                      {"observation", "[{term: command}]"}};
  expect_spread(overrides, 0, {-1, 2}, {0, 2});
  EXPECT_EQ(after(50, overrides), after(0, overrides));
  file = folder.write("sampled.yaml", open(overrides).carried_files()[0].second);
  expect_spread({{"command", "[1, 0]"}}, 0, {1, 0}, {1, 0});
}

TEST_F(DrawsTest, ACommandLastsItsIntervalAndJudgesTheStepsThatSawIt) {
  RobotTask task = open({{"command", "{low: [1, 1, 1], high: 2, interval: 0.1, standing: 0.25}"},
                         {"observation", "[{term: command}]"},
                         {"reward", "[{term: command, select: 0, weight: 1}]"}});
  task.reset(0);
  int standing = 0;
  for (int interval = 0; interval < 200; ++interval) {
    const float command = task.observation()[0];
    standing += command == 0 ? 1 : 0;
    for (int step = 0; step < 5; ++step) {
      ASSERT_EQ(static_cast<float>(task.step(Floats(2)).reward), command);
      ASSERT_NEAR(task.velocity_error().value()[0], -command, 0.05);
    }
  }
  EXPECT_NEAR(standing, 50, 20);  // The standard deviation is 6.
}

TEST_F(DrawsTest, AResetFillsItsRangesWithinTheJointsLimits) {
  expect_spread({{"reset", "{joint_position: [[-0.5, 0], [0.5, 3]], joint_velocity: 2}"},
                 {"observation", "[{term: joint_position}, {term: joint_velocity}]"}},
                0, {-0.5, 0, -2, -2}, {0.5, 1, 2, 2});
  expect_spread({{"reset",
                  "{base_position: [0, [1, 0, 2]], base_yaw: 3, base_tilt: 0.5, "
                  "base_linear_velocity: [0, [1, 0, 0]], base_angular_velocity: [0, [0, 0, 2]]}"},
                 {"observation",
                  "[{term: base_position}, {term: base_linear_velocity}, "
                  "{term: base_angular_velocity}, {term: projected_gravity, select: 0}]"}},
                0, {0, 0, -0.9F, 0, 0, 0, 0, 0, 0, -std::sin(0.5F)},
                {1, 0, 1.1F, 1, 0, 0, 0, 0, 2, std::sin(0.5F)});
  expect_near(
      after(0, {{"reset.base_yaw", "[1, 1]"}, {"observation", "[{term: base_orientation}]"}}),
      {std::cos(0.5F), 0, 0, std::sin(0.5F)}, 1e-6);
}

TEST_F(DrawsTest, EachDelayInTheRangeIsDrawn) {
  RobotTask task = open({{"delay", "[1, 3]"}});
  std::set<Floats> seen;
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    task.reset(seed);
    seen.insert(after(5, task));
  }
  EXPECT_EQ(seen, (std::set{after(2, {}), after(3, {}), after(4, {})}));
}

TEST_F(DrawsTest, AChangeMovesTheRobotAsTheSameChangeToTheSceneDoes) {
  Overrides overrides{
      {"reset", "{base_tilt: 0.3, base_position: [0, 0.2], base_linear_velocity: 1}"},
      {"observation", "[{term: joint_position}, {term: base_position}, {term: base_orientation}]"}};
  const Floats unchanged = after(30, overrides);
  Overrides fixed = overrides;
  fixed["changes"] =
      "[{mass_scale: 2}, {bodies: sled, payload: 3, com_shift: [0.1, 0, 0.05]}, {friction: 0.3}]";
  const Floats changed = after(30, fixed);
  Overrides drawn = overrides;
  drawn["changes"] = "{mass_scale: 2}";
  drawn["randomize"] =
      "{bodies: sled, payload: [3, 3], com_shift: [[0.1, 0, 0.05], [0.1, 0, 0.05]], "
      "friction: [0.3, 0.3]}";
  RobotTask task = open(drawn);
  for (int episode = 0; episode < 2; ++episode) {
    task.reset(0);
    EXPECT_EQ(after(30, task), changed);
  }

  edit_scene({{R"(pos="0.01 0 0" mass="4" diaginertia="0.1 0.1 0.1")",
               R"(pos="0.11 0 0.05" mass="11" diaginertia="0.2 0.2 0.2")"},
              {R"(mass="1")", R"(mass="2")"},
              {R"(mass="1")", R"(mass="2")"},
              {R"(friction="0.9")", R"(friction="0.3")"}});
  expect_near(changed, after(30, overrides), 1e-6);
  EXPECT_NE(changed, unchanged);
}

TEST_F(DrawsTest, ScaledGainsActAsTheSameGainsInTheFile) {
  expect_near(after(5, {{"changes", "{kp_scale: 0.5, kd_scale: 0.25}"}}),
              after(5, {{"joints.kp", "50"}, {"joints.kd", "5"}}), 1e-7);
}

TEST_F(DrawsTest, StrengthScalesTheTorqueAndItsLimit) {
  const std::pair torque{"observation", "[{term: joint_torque}]"};
  expect_near(after(5, {{"changes.strength", "0.5"}}),
              after(5, {{"joints.kp", "50"}, {"joints.kd", "10"}}), 1e-7);
  expect_near(
      after(1, {torque, {"action.scale", "9"}, {"changes", "{strength: 0.5, joints: motor}"}}),
      {40, 20}, 1e-6);
  expect_spread({torque,
                 {"action.scale", "9"},
                 {"changes.strength", "0.5"},
                 {"randomize.strength", "[0.5, 1]"}},
                1, {10, 10}, {20, 20});
}

TEST_F(DrawsTest, FeetAtRestCarryTheWeight) {
  const Floats seen = after(
      50, {{"observation", "[{term: foot_force}, {term: foot_contact}, {term: foot_height}]"}});
  // Moments about the centre of mass, which is 0.29 m from one foot and 0.31 m from the other.
  expect_near({seen[0], seen[1]}, {4 * 9.81F * 31 / 60, 4 * 9.81F * 29 / 60}, 0.3);
  expect_near({seen.begin() + 2, seen.end()}, {1, 1, 0, 0}, 1e-3);
}

TEST_F(DrawsTest, AFallingFootCountsItsTimeAndLandsOnce) {
  RobotTask task =
      open({{"reset.base_position", "[[0, 0, 0.18], [0, 0, 0.18]]"},
            {"observation",
             "[{term: foot_height}, {term: foot_air_time}, {term: foot_velocity, select: [2, 5]}]"},
            {"reward", "[{term: foot_landing, beyond: 0.1, weight: 1}]"}});
  for (int episode = 0; episode < 2; ++episode) {
    task.reset(0);
    expect_near(after(0, task), {0.18F, 0.18F, 0, 0, 0, 0}, 1e-6);
    // The readings are one physics step old: 49 steps of Euler's method.
    const float speed = 9.81F * 0.098F;
    const float height = 0.18F - speed * 0.05F;
    expect_near(after(5, task), {height, height, 0.1F, 0.1F, -speed, -speed}, 1e-6);
    // The fall takes 0.192 s, of which nine control periods are whole.
    for (int step = 6; step <= 11; ++step) {
      EXPECT_NEAR(task.step(Floats(2)).reward, step == 10 ? 2 * 0.08 : 0, 1e-9) << step;
    }
  }
}

TEST_F(DrawsTest, AFootsHeightIsThatOfItsLowestPointWhateverItsShape) {
  for (const std::string_view shape :
       {R"(type="capsule" size="0.03 0.1")", R"(type="cylinder" size="0.03 0.1")",
        R"(type="ellipsoid" size="0.03 0.1 0.05")", R"(type="box" size="0.03 0.1 0.05")"}) {
    edit_scene({{R"(name="front")", R"(name="front" euler="20 40 60" )" + std::string(shape)},
                {"0 0 -0.9", "0 0 0"}});
    RobotTask task = open({{"observation", "[{term: foot_height}]"}});
    task.reset(0);
    mjModel model = task.scene().model();
    const std::unique_ptr<mjData, Release> data(mj_copyData(nullptr, &model, &task.scene().data()));
    EXPECT_NEAR(task.observation()[0], mj_geomDistance(&model, data.get(), 0, 1, 9, nullptr), 1e-6)
        << shape;
  }
}

TEST_F(DrawsTest, AMistakeIsRefusedWithItsCure) {
  for (const auto& mistake : std::initializer_list<std::array<std::string, 3>>{
           {"command", "{low: [1], high: 0}", "swap them"},
           {"command", "{low: [0, 0], high: [1]}", "needs 2"},
           {"command", "{low: [0], high: 1, standing: 10}", "write 10% as 0.1"},
           {"command", "{low: [0], hihg: 1}", "mean 'high'?"},
           {"delay", "[2, 1]", "[low, high]"},
           {"feet", "paint", "collides with nothing"},
           {"reset.base_yaww", "1", "mean 'base_yaw'?"},
           {"reset.base_position", "[1, 1, 0]", "[low, high]"},
           {"randomize.friction", "0.8", "below zero; write [low, high]"},
           {"randomize.payload", "1", "'bodies' is missing"},
           {"randomize", "{bodies: sled, payload: 5}", "leave 'sled' with -1 kg"},
           {"randomize", "[{mass_scale: [0.1, 1]}, {bodies: sled, payload: 1}]", "-0.6 kg"},
           {"changes", "{bodies: world, payload: 1}", "no moving body 'world'"},
           {"changes", "{bodies: a, com_shift: 0.1}", "simple=\"false\""},
           {"changes", "{bodies: sled, friction: 1}", "remove this key"},
           {"changes", "{joints: motor}", "nothing is altered"},
           {"changes.strength", "-1", "below zero"},
       }) {
    EXPECT_TRUE(fails_with([&] { open({{mistake[0], mistake[1]}}); }, {mistake[2]}));
  }
  EXPECT_TRUE(fails_with(
      [&] {
        open({{"joints", "{names: motor}"}, {"action.type", "torque"}, {"changes.kp_scale", "2"}});
      },
      {"not driven by position targets"}));
  edit_scene({{"<freejoint/>", ""}, {R"(name="a")", R"(name="a" simple="false")"}});
  EXPECT_NO_THROW(open({{"changes", "{bodies: a, com_shift: 0.1}"}}));
  EXPECT_TRUE(fails_with([&] { open({{"reset.base_yaw", "1"}}); }, {"no floating base"}));
}

}  // namespace
}  // namespace motoric::sim
