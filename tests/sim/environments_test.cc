#include "sim/environments.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <set>

#include "core/file.h"
#include "sim/robot_task.h"
#include "support/support.h"

namespace motoric::sim {
namespace {

using test::fails_with;

// A trunk that hops on two legs: one has a filtered servo, and the other a motor.
constexpr std::string_view scene = R"(<mujoco>
  <option timestep="0.005" iterations="2"/>
  <default><geom size="0.05" mass="0.3"/><joint type="slide" range="-0.1 0.1"/></default>
  <worldbody>
    <geom type="plane" size="0 0 1"/>
    <body name="trunk" pos="0 0 0.25">
      <freejoint/><geom type="box" size="0.2 0.1 0.03" mass="2"/><site name="imu"/>
      <body pos="0.15 0 -0.2"><joint name="front"/><geom name="front"/></body>
      <body pos="-0.15 0 -0.2"><joint name="rear"/><geom name="rear"/></body>
    </body>
  </worldbody>
  <actuator><position joint="front" timeconst="0.01"/><motor joint="rear"/></actuator>
  <sensor><accelerometer name="acceleration" site="imu"/></sensor>
</mujoco>)";

// It has one of everything that keeps state.
constexpr std::string_view robot_file = R"(version: 1
scene: scene.xml
control_period: 0.02
episode_steps: 12
joints: {names: [front, rear], default: 0, kp: 400, kd: 8}
action: {type: increment, scale: 0.03}
gait: {frequency: 2, phases: [0, 0.5]}
feet: [front, rear]
command: {low: [-1, -1, -1], high: 1, interval: [0.04, 0.1], standing: 0.3}
delay: [0, 2]
reset: {joint_position: 0.02, base_tilt: 0.1, base_linear_velocity: 0.5}
changes: {payload: 0.2, bodies: trunk}
randomize:
  - {mass_scale: [0.8, 1.2], friction: [0.1, 1], kp_scale: [0.8, 1.2], kd_scale: [0.8, 1.2]}
  - {bodies: trunk, payload: 0.5, com_shift: 0.05, strength: [0.7, 1]}
push: {velocity: [0, 1], interval: [0.02, 0.1]}
observation:
  - {term: joint_position, noise: 0.01, lag: 1}
  - {term: sensor, name: acceleration}
  - {term: gait_phase}
  - {term: command}
observation_history: {length: 2, order: newest_first, fill: first}
critic_observation:
  - {term: joint_torque, history: {length: 2, order: oldest_first, fill: zeros}}
reward:
  - {term: action_rate, measure: square, weight: -1}
  - {term: velocity_error, weight: 1}
  - {term: foot_landing, beyond: 0.01, weight: 1}
fall: [{term: base_position, select: 2, below: 0.2}]
success: [{term: base_position, select: 2, above: 0.24}]
)";

constexpr std::size_t count = 7;

struct Trace {
  std::vector<float> observations;
  std::vector<Outcome> outcomes;

  bool operator==(const Trace&) const = default;
};

Trace run(Environments& environments, int steps) {
  Random random(5);
  std::vector<float> actions(environments.count() * environments.action_size());
  Trace trace;
  for (int step = 0; step < steps; ++step) {
    std::ranges::copy(environments.observations(), std::back_inserter(trace.observations));
    random.fill_normal(actions);
    std::ranges::copy(environments.step(actions), std::back_inserter(trace.outcomes));
  }
  return trace;
}

class EnvironmentsTest : public testing::Test {
 protected:
  std::unique_ptr<RobotTask> make(const Overrides& overrides = {}) const {
    return std::make_unique<RobotTask>(robot::RobotFile(file, overrides), "");
  }

  Environments open(const Overrides& overrides = {}, kernels::Team& team = kernels::Team::solo(),
                    std::uint64_t seed = 1, bool staggered = false) const {
    return {[&] { return make(overrides); }, count, seed, staggered, team};
  }

  test::ScratchFolder folder;
  std::filesystem::path xml = folder.write("scene.xml", scene);
  std::filesystem::path file = folder.write("robot.yaml", robot_file);
};

TEST_F(EnvironmentsTest, EachRunsAsATaskOfItsOwnWould) {
  Environments environments = open();
  ASSERT_EQ(environments.policy_size(), 20U);
  ASSERT_EQ(environments.width(), 24U);
  const Trace trace = run(environments, 40);
  EXPECT_GT(std::ranges::count(trace.outcomes, true, &Outcome::fallen), 0);

  Random seeds(1);
  for (std::size_t index = 0; index < count; ++index) {
    Random episodes(seeds.bits());
    Random random(5);
    std::vector<float> actions(2 * count);
    const auto task = make();
    for (std::size_t at = index, age = 0; at < trace.outcomes.size(); at += count) {
      if (age == 0) task->reset(episodes.bits());
      ASSERT_TRUE(std::ranges::equal(task->observation(),
                                     std::span(trace.observations).subspan(24 * at, 24)));
      random.fill_normal(actions);
      const robot::Score score = task->step(std::span(actions).subspan(2 * index, 2));
      const bool done = ++age == 12 || score.fallen;
      ASSERT_EQ(trace.outcomes[at], (Outcome{static_cast<float>(score.reward), done, score.fallen,
                                             false, done ? score.succeeded : std::nullopt}));
      if (done) age = 0;
    }
  }
}

TEST_F(EnvironmentsTest, TheNumberOfThreadsChangesNoBit) {
  Environments alone = open();
  const Trace expected = run(alone, 40);
  for (const std::size_t threads : {2, 5}) {
    kernels::Team team(threads);
    Environments shared = open({}, team);
    EXPECT_EQ(run(shared, 40), expected);
    EXPECT_TRUE(std::ranges::equal(shared.save().bytes(), alone.save().bytes()));
  }
}

TEST_F(EnvironmentsTest, TheCallerTreatsSubnormalsAsTheWorkersDo) {
  Environments environments = open({{"observation", "[{term: constant, value: 1e-40}]"}});
  EXPECT_EQ(environments.observations()[0], 0);
}

TEST_F(EnvironmentsTest, ARestoredSetGoesOnAsTheSavedOneDoes) {
  Environments first = open({}, kernels::Team::solo(), 1, true);
  run(first, 17);
  kernels::Team team(2);
  Environments second = open({}, team, 99);
  second.restore(first.save());
  EXPECT_EQ(run(second, 30), run(first, 30));
}

TEST_F(EnvironmentsTest, ThoseThatAreHeldStayAsTheyWere) {
  Environments together = open();
  Environments by_turns = open();
  const std::vector<float> actions(count * together.action_size(), 0.5);
  const Outcome first = together.step(actions)[0];
  EXPECT_EQ(by_turns.step(actions, [](std::size_t n) { return n % 2 == 0; })[0], first);
  EXPECT_EQ(by_turns.steps_left(0) + 1, by_turns.steps_left(1));
  EXPECT_EQ(by_turns.step(actions, [](std::size_t n) { return n % 2 == 1; })[0], Outcome());
  EXPECT_EQ(run(by_turns, 5), run(together, 5));
}

TEST_F(EnvironmentsTest, ANewProcessGoesOnAsTheOneThatSavedDoes) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // which runs this test afresh in the child
  constexpr const char* variable = "MOTORIC_TEST_STATES";
  const auto as_text = [](const Array& state) {
    return std::string(reinterpret_cast<const char*>(state.bytes().data()), state.bytes().size());
  };
  Environments environments = open();
  if (std::getenv(variable) == nullptr) {
    run(environments, 17);
    const std::string before = as_text(environments.save());
    run(environments, 30);
    setenv(variable, folder.write("states", before + as_text(environments.save())).c_str(), 1);
  }
  const auto go_on = [&] {
    const std::string states = read_file(std::getenv(variable), 1 << 20);
    Array state = environments.save();
    std::memcpy(state.bytes().data(), states.data(), state.size());
    environments.restore(state);
    run(environments, 30);
    std::filesystem::remove_all(folder.path());
    std::_Exit(states.ends_with(as_text(environments.save())) ? 0 : 1);
  };
  EXPECT_EXIT(go_on(), testing::ExitedWithCode(0), "");
  unsetenv(variable);
}

// Checkpoints hold these rows, so a change of their size needs a new version of the format.
TEST_F(EnvironmentsTest, TheStoredRowKeepsItsSize) {
  EXPECT_EQ(open().save().shape(), (Shape{count, 1624}));
}

TEST_F(EnvironmentsTest, AnotherTasksStateIsRefused) {
  EXPECT_TRUE(fails_with([&] { open().restore(open({{"delay", "9"}}).save()); },
                         {"saved environments", "same number"}));
}

TEST_F(EnvironmentsTest, StaggeringShortensOnlyTheFirstEpisodes) {
  Environments environments = open({{"fall", "null"}}, kernels::Team::solo(), 1, true);
  const std::vector<Outcome> outcomes = run(environments, 24).outcomes;
  std::set<std::size_t> first_lengths;
  for (std::size_t at = 0; at < 12 * count; ++at) {
    EXPECT_EQ(outcomes[at].done, outcomes[at + 12 * count].done);
    if (outcomes[at].done) first_lengths.insert(at / count);
  }
  EXPECT_EQ(std::ranges::count(outcomes, true, &Outcome::done), 2 * count);
  EXPECT_GT(first_lengths.size(), 2U);
}

TEST_F(EnvironmentsTest, OneThatDivergesRestartsInSilenceAndLeavesTheOthersAlone) {
  for (const float wild : {1e30F, NAN}) {
    Environments calm = open({{"delay", "0"}});
    Environments upset = open({{"delay", "0"}});
    std::vector<float> actions(2 * count);
    const Outcome neighbour = calm.step(actions)[1];
    actions[1] = wild;
    testing::internal::CaptureStderr();
    const std::span<const Outcome> outcomes = upset.step(actions);
    EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
    EXPECT_EQ(outcomes[0], (Outcome{0, true, true, true}));
    EXPECT_EQ(outcomes[1], neighbour);
    EXPECT_TRUE(
        std::ranges::equal(upset.observations().subspan(24), calm.observations().subspan(24)));
    EXPECT_EQ(std::ranges::count(run(upset, 5).outcomes, true, &Outcome::diverged), 0);
  }
}

TEST_F(EnvironmentsTest, ANumberThatIsNotFiniteCountsAsDivergence) {
  for (const Overrides& overflow : {Overrides{{"reward", "[{term: alive, weight: 1e39}]"}},
                                    Overrides{{"observation", "[{term: action, scale: 1e60}]"}}}) {
    Environments environments = open(overflow);
    const Trace trace = run(environments, 2);
    EXPECT_EQ(std::ranges::count(trace.outcomes, Outcome{0, true, true, true}), 2 * count);
    EXPECT_EQ(find_non_finite(trace.observations), trace.observations.size());
  }
}

TEST_F(EnvironmentsTest, AnErrorOnAnyThreadReachesTheCaller) {
  kernels::Team team(3);
  EXPECT_TRUE(fails_with([&] { open({{"observation", "[{term: constant, value: 1e39}]"}}, team); },
                         {"element 0", "not finite"}));
}

TEST_F(EnvironmentsTest, ASceneWhoseBodiesSleepIsRefused) {
  folder.write("scene.xml",
               std::string(scene).insert(8, "<option><flag sleep='enable'/></option>"));
  EXPECT_TRUE(fails_with([&] { open(); }, {"scene.xml", "sleep"}));
}

TEST_F(EnvironmentsTest, ATasksNoteIsPrintedOnce) {
  folder.write("scene.xml",
               std::string(scene).insert(8, "<keyframe><key name='home'/></keyframe>"));
  kernels::Team team(3);
  testing::internal::CaptureStderr();
  open({}, team);
  EXPECT_EQ(std::ranges::count(testing::internal::GetCapturedStderr(), '\n'), 1);
}

TEST_F(EnvironmentsTest, TheCarriedFilesMakeTheSameTaskAnywhere) {
  const Overrides changes{{"joints.kp", "300"}, {"observation.0.name", "'a: [b], #c'"}};
  const test::ScratchFolder elsewhere;
  const CarriedFiles files = make(changes)->carried_files();
  ASSERT_EQ(files.size(), 2U);
  for (const auto& [name, bytes] : files) elsewhere.write(name, bytes);
  Environments original = open(changes);
  std::filesystem::remove(xml);
  file = elsewhere.path() / "robot.yaml";
  Environments carried = open();
  EXPECT_EQ(run(carried, 20), run(original, 20));
  EXPECT_EQ(make()->carried_files(), files);
}

TEST_F(EnvironmentsTest, ASceneOfSeveralFilesIsNamedByItsAbsolutePath) {
  const auto outer = folder.write("outer.xml", "<mujoco><include file = 'scene.xml'/></mujoco>");
  const CarriedFiles files = make({{"scene", outer.string()}})->carried_files();
  ASSERT_EQ(files.size(), 1U);
  EXPECT_EQ(parse_yaml(files[0].second, "").find("scene")->text, outer.string());
}

TEST(FormatYaml, AnyTextReadsBackTheSame) {
  const std::vector<std::string> pieces{"a", "-",    " ",  ":",      "#", ",",  "[",
                                        "}", "'",    "\"", "\n",     "?", "\\", "~",
                                        "*", "null", "é",  "\u00a0", "1", "\t"};
  Random random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    std::string text;
    while (random.uniform() < 0.7) text += pieces[random.bits() % pieces.size()];
    YamlNode root = parse_yaml("{a: x, b: [x, x], c: [{d: x}], e: [], f: {}, g: null}", "");
    const auto places = [](YamlNode& node) {
      auto& keys = node.children;
      return std::array{&keys.at(0), &keys.at(1).children.at(0), &keys.at(1).children.at(1),
                        &keys.at(2).children.at(0).children.at(0)};
    };
    for (YamlNode* place : places(root)) place->text = text;
    YamlNode again = parse_yaml(format_yaml(root), format_yaml(root));
    for (const YamlNode* place : places(again)) ASSERT_EQ(place->text, text) << format_yaml(root);
    ASSERT_EQ(format_yaml(again), format_yaml(root));
  }
}

}  // namespace
}  // namespace motoric::sim
