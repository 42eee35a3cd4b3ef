// Each test describes one kind of MuJoCo Playground's joystick tasks in a robot file, and compares
// it with a model of that task's loop, which keeps Playground's order of events.

#include <cmath>
#include <numbers>

#include "fixture.h"

namespace motoric::robot {
namespace {

constexpr double pi = std::numbers::pi;

Values cat(std::initializer_list<Values> parts) {
  Values all;
  for (const Values& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

Values part(std::span<const double> values, std::size_t first = 0, std::size_t count = 3) {
  return {values.data() + first, values.data() + first + count};
}

Values minus(Values a, const Values& b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] -= b[i];
  return a;
}

/// Puts `newest` first, and drops as many from the end.
Values roll_in(Values& history, const Values& newest) {
  return history = part(cat({newest, history}), 0, history.size());
}

/// What a Playground task keeps between steps.
struct Info {
  Values command{1, 0.5, -0.25};
  Values last_action{0, 0, 0};
  Values targets{0, 0, 0};
  Values phase{0, pi};
  double frequency = 1.5;
  bool stands_still = false;
  bool adds_to_targets = false;
  double target_limit = 1e9;

  Values clock() const {
    return {std::cos(phase[0]), std::cos(phase[1]), std::sin(phase[0]), std::sin(phase[1])};
  }

  void set_targets(const Values& action) {
    for (std::size_t i = 0; i < 3; ++i) {
      const double origin = adds_to_targets ? targets[i] : default_pose[i];
      targets[i] = std::clamp(origin + 0.5 * action[i], -target_limit, target_limit);
    }
  }

  /// Playground does this after it has observed.
  void end_step(const Values& action) {
    const bool stands = stands_still && std::hypot(command[0], command[1], command[2]) <= 0.01;
    for (double& angle : phase) angle = stands ? pi : angle + 2 * pi * 0.02 * frequency;
    last_action = action;
  }
};

using Observe = std::function<Values(const Readings&, const Info&)>;

void expect_same_loop(const Robot& robot, Info info, const Observe& observe) {
  ControlLoop loop(robot);
  std::ranges::copy(info.command, loop.command().begin());
  Random random(1);
  Readings readings = random_readings(random);
  expect_near(loop.observe(readings), observe(readings, info));
  for (int step = 0; step < 50; ++step) {
    SCOPED_TRACE(step);
    std::vector<float> action(3);
    random.fill_normal(action);
    info.set_targets({action.begin(), action.end()});
    EXPECT_EQ(part(loop.act(action)), info.targets);
    readings = random_readings(random);
    expect_near(loop.observe(readings), observe(readings, info));
    info.end_step({action.begin(), action.end()});
  }
}

const std::string humanoid = preamble + R"(
gait: {frequency: 1.5, phases: [0, 0.5]}
observation:
  - {term: base_linear_velocity}
  - {term: base_angular_velocity}
  - {term: projected_gravity}
  - {term: command}
  - {term: joint_from_default}
  - {term: joint_velocity}
  - {term: action, lag: 1}
  - {term: gait_phase, apply: cos, lag: 1}
  - {term: gait_phase, apply: sin, lag: 1}
)";

Values observe_humanoid(const Readings& now, const Info& info) {
  return cat({part(now.base.linear_velocity), part(now.base.angular_velocity), Values{0, 0, -1},
              info.command, minus(now.joint_position, default_pose), now.joint_velocity,
              info.last_action, info.clock()});
}

TEST(Playground, G1SeesItsClockAndItsActionOneStepLate) {
  expect_same_loop(load(humanoid), {}, observe_humanoid);
  expect_same_loop(load(humanoid), {.command = {0, 0, 0}}, observe_humanoid);
}

TEST(Playground, T1HoldsItsClockOnlyWhileToldToStand) {
  const Robot robot = load(humanoid, {{"gait.standing", "{below: 0.01, phase: 0.5}"}});
  expect_same_loop(robot, {.stands_still = true}, observe_humanoid);
  expect_same_loop(robot, {.command = {0, 0.005, 0}, .stands_still = true}, observe_humanoid);
}

TEST(Playground, BarkourStacksWholeScaledObservations) {
  const Robot robot = load(preamble + R"(
observation_history: {length: 15, order: newest_first, fill: zeros}
observation:
  - {term: sensor, name: gyro, select: 2, scale: 0.25, clip: 100}
  - {term: sensor, name: upvector, clip: 100}
  - {term: command, scale: [2, 2, 0.25]}
  - {term: joint_from_default, clip: 100}
  - {term: action, lag: 1}
)",
                           {{"action.limits", "[-1, 1]"}});
  Values history(15 * 13);
  expect_same_loop(robot, {.target_limit = 1}, [&](const Readings& now, const Info& info) {
    return roll_in(history, cat({{now.sensors[2] / 4},
                                 part(now.sensors, 3),
                                 {2, 1, -0.0625},
                                 minus(now.joint_position, default_pose),
                                 info.last_action}));
  });
}

TEST(Playground, SpotKeepsAHistoryOfItsTrackingErrorAlone) {
  const Robot robot = load(preamble + R"(
observation:
  - {term: sensor, name: [gyro, upvector]}
  - {term: joint_from_default}
  - {term: joint_from_target, history: {length: 3, order: newest_first, fill: zeros}}
  - {term: sensor, name: foot_pos}
  - {term: action, lag: 1}
  - {term: command}
)",
                           {{"action.initial", "0"}});
  Values errors(9);
  expect_same_loop(robot, {}, [&](const Readings& now, const Info& info) {
    return cat({part(now.sensors, 0, 6), minus(now.joint_position, default_pose),
                roll_in(errors, minus(now.joint_position, info.targets)), part(now.sensors, 8),
                info.last_action, info.command});
  });
}

TEST(Playground, GaitTrackingSeesContactsAndItsGaitAndAddsToItsTargets) {
  const Robot robot = load(preamble + R"(
gait: {frequency: 2, phases: [0, 0.5]}
observation:
  - {term: joint_from_target}
  - {term: sensor, name: [heel_found, toe_found], apply: any}
  - {term: gait_phase, apply: cos, lag: 1}
  - {term: gait_phase, apply: sin, lag: 1}
  - {term: gait_frequency}
  - {term: constant, value: [0, 0.1]}
)",
                           {{"action", "{type: increment, scale: 0.5, initial: 0, limits: 1}"}});
  const Info start{.frequency = 2, .adds_to_targets = true, .target_limit = 1};
  expect_same_loop(robot, start, [](const Readings& now, const Info& info) {
    const double contact = now.sensors[6] > 0 || now.sensors[7] > 0 ? 1 : 0;
    return cat({minus(now.joint_position, info.targets), {contact}, info.clock(), {2, 0, 0.1}});
  });
}

}  // namespace
}  // namespace motoric::robot
