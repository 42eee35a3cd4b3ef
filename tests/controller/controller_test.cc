#include "bench_robot.h"
#include "support/numbers.h"

namespace motoric {
namespace {

using test::BenchRobot;
using test::fails_with;

TEST(Controller, TargetsAreThePolicysInTheHardwaresOrder) {
  BenchRobot robot({.joints = {"ankle", "tail", "hip", "knee"}});
  robot.velocity[0] = 0.5;
  robot.position[3] += 0.25;
  robot.controller.start();
  ASSERT_EQ(robot.step().mode, Mode::running);

  Runner runner(Policy::open(robot.policy, {.on_note = [](auto) {}}));
  std::array<float, 3> action{};
  ASSERT_EQ(runner.step(std::array{0.F, 0.25F, 0.F, 0.F, 0.F, 0.5F, 0.25F}, action), Status::ok);
  EXPECT_EQ(robot.target(2).position, 0.1 + 0.5 * action[0]);
  EXPECT_EQ(robot.target(3).position, 0.9 + 0.5 * action[1]);
  EXPECT_EQ(robot.target(0).position, -1.8 + 0.5 * action[2]);
  EXPECT_EQ(robot.target(0).kp, 30);
  EXPECT_EQ(robot.target(0).kd, 3);
  // The joint that the file does not list.
  EXPECT_EQ(robot.target(1).kp, 0);
  EXPECT_EQ(robot.target(1).kd, 4);
  EXPECT_NE(robot.notes.find("does not list tail"), std::string::npos);
}

TEST(Controller, ItNeedsWhatTheTermsAndTheLimitsRead) {
  ControllerOptions options = BenchRobot::with(
      {{"observation", "[{term: sensor, name: gyro}, {term: action}, {term: foot_contact}]"},
       {"feet", "toe"},
       {"safety.tilt", "1"},
       {"reward", "[{term: mass, bodies: unknown_to_hardware, weight: 1}]"}});
  options.sensors = {{"gyro", 3}, {"thermometer", 1}};
  BenchRobot robot(options);
  std::vector<std::string> names;
  for (const Controller::Need& need : robot.controller.needs()) names.push_back(need.name);
  EXPECT_EQ(names, (std::vector<std::string>{"gyro", "joint_position", "base_orientation",
                                             "foot_contact"}));

  // Each is named in turn until it is written, and none latches before a start.
  EXPECT_STREQ(robot.step().culprit, "gyro");
  std::ranges::fill(robot.controller.sensor("gyro"), 0.0);
  EXPECT_STREQ(robot.step().culprit, "base_orientation");
  std::ranges::fill(robot.controller.reading("base_orientation"), 0.0);
  EXPECT_STREQ(robot.step().culprit, "foot_contact");
  robot.controller.reading("foot_contact")[0] = 1;
  EXPECT_STREQ(robot.step().culprit, "base_orientation");
  robot.controller.reading("base_orientation")[0] = 1;
  EXPECT_EQ(robot.step().fault, Fault::none);
  EXPECT_EQ(robot.step().mode, Mode::damping);
}

TEST(Controller, WhatDoesNotFitIsNamed) {
  const auto opening = [](const ControllerOptions& options) {
    return [=] { BenchRobot{options}; };
  };
  EXPECT_TRUE(fails_with(opening({.joints = {"hip", "Knee", "ankle"}}),
                         {"robot.yaml:3", "'knee'", "Knee"}));
  EXPECT_TRUE(
      fails_with(opening({.joints = {"hip", "knee", "ankle", "hip"}}), {"'hip' is named twice"}));
  for (const auto& [key, value, phrase] :
       {std::tuple{"joints.kp", "null", "add kp and kd"},
        {"observation.command", "{term: sensor, name: gyro}", "no sensors"},
        {"observation.command", "null", "add up to 6"},
        {"safety.position", "1", "'ankle' at -1.8"},
        {"safety.tilt", "45", "write 0.79"},
        {"safety.stale", "50", "write 0.05"},
        {"safety.rate", "0,5", "write 0.5"},
        {"safety.tlit", "1", "'tilt'"}})
    EXPECT_TRUE(fails_with(opening(BenchRobot::with({{key, value}})), {phrase}));
  BenchRobot robot;
  EXPECT_TRUE(fails_with([&] { robot.controller.reading("joint_postion"); }, {"'joint_position'"}));
  EXPECT_TRUE(fails_with([&] { Controller{robot.policy}; }, {"carries no robot.yaml"}));
}

TEST(Controller, ThePolicyKeepsItsRateWhateverTheCallsRateAndJitter) {
  Random random(3);
  for (const double gap : {0.02, 0.0125, 0.007, 0.002}) {
    BenchRobot robot;
    robot.now = -5 * gap;
    for (int call = 0; call < 4; ++call) static_cast<void>(robot.step(gap));
    robot.controller.start();
    int acts = 0;
    for (int call = 0; call * gap < 4; ++call) {
      const double now = call * gap + random.uniform(0, 0.4 * gap);
      const double before = robot.target(0).position;
      robot.velocity[0] = now;
      const ControlStatus& status = robot.controller.step(now, now);
      ASSERT_EQ(status.missed_steps, 0U);
      ASSERT_EQ(robot.target(0).position != before, status.acted);
      acts += status.acted ? 1 : 0;
    }
    EXPECT_NEAR(acts, 200, 1) << gap;
  }
}

TEST(Controller, InterpolationReachesEachTargetEvenlyWithinItsPeriod) {
  BenchRobot holding;
  BenchRobot gliding(BenchRobot::with({{"action.between", "interpolate"}}));
  holding.controller.start();
  gliding.controller.start();
  for (int period = 0; period < 5; ++period) {
    holding.velocity[0] = gliding.velocity[0] = period;
    const double from = holding.target(1).position;
    for (int call = 1; call <= 4; ++call) {
      static_cast<void>(holding.step(0.005));
      static_cast<void>(gliding.step(0.005));
      if (period == 0) continue;  // Its first call had no rate to go by.
      EXPECT_NEAR(gliding.target(1).position,
                  std::lerp(from, holding.target(1).position, call / 4.0), 1e-9);
    }
  }
}

TEST(Controller, ItRampsFromWhereTheJointsAreAndStandsUntilItIsStarted) {
  BenchRobot robot(BenchRobot::with({{"safety.ramp", "1"}}));
  robot.position[1] = 2.9;
  EXPECT_EQ(robot.step().mode, Mode::damping);
  EXPECT_EQ(robot.target(1).kp, 0);
  EXPECT_EQ(robot.target(1).kd, 5);

  robot.controller.stand();
  EXPECT_EQ(robot.step().mode, Mode::ramping);
  EXPECT_EQ(robot.target(1).position, 2.9);
  EXPECT_EQ(robot.target(1).kp, 20);
  for (int i = 0; i < 25; ++i) EXPECT_EQ(robot.step().mode, Mode::ramping);
  EXPECT_NEAR(robot.target(1).position, 1.9, 1e-9);
  for (int i = 0; i < 50; ++i) EXPECT_FALSE(robot.step().acted);
  EXPECT_EQ(robot.step().mode, Mode::standing);
  EXPECT_EQ(robot.target(1).position, 0.9);

  robot.controller.start();
  EXPECT_TRUE(robot.step().acted);
  const double last = robot.target(1).position;
  robot.controller.stand();
  EXPECT_EQ(robot.step().mode, Mode::ramping);
  EXPECT_EQ(robot.target(1).position, last);
  robot.controller.stop();
  EXPECT_EQ(robot.step().mode, Mode::damping);
}

TEST(Controller, OnlyClearLeavesTheFallbackAndAnEarlierStartIsForgotten) {
  BenchRobot robot;
  robot.controller.start();
  robot.controller.clear();  // With no fault, it does nothing.
  EXPECT_EQ(robot.step().mode, Mode::running);
  robot.velocity[2] = INFINITY;
  EXPECT_STREQ(robot.step().culprit, "joint_velocity[ankle]");
  robot.velocity[2] = 0;
  for (const auto request : {&Controller::stop, &Controller::stand, &Controller::start}) {
    (robot.controller.*request)();
    EXPECT_EQ(robot.step().mode, Mode::fallback);
    EXPECT_EQ(robot.step().fault, Fault::invalid_reading);
  }
  robot.controller.clear();
  EXPECT_EQ(robot.step().mode, Mode::damping);
  robot.controller.start();
  EXPECT_EQ(robot.step(60).mode, Mode::running);
}

TEST(Controller, AStopIsNotHiddenByAStart) {
  BenchRobot robot;
  robot.controller.start();
  EXPECT_EQ(robot.step().mode, Mode::running);
  robot.controller.stop();
  robot.controller.start();
  EXPECT_EQ(robot.step().mode, Mode::damping);
  EXPECT_EQ(robot.step().mode, Mode::running);
}

TEST(Controller, AClockThatSticksIsAFault) {
  BenchRobot robot;
  robot.controller.start();
  for (int i = 0; i < 10; ++i) EXPECT_EQ(robot.step(0).mode, Mode::running);
  for (int i = 0; i < 100; ++i) static_cast<void>(robot.step(0));
  EXPECT_EQ(robot.step(0).fault, Fault::invalid_time);
}

TEST(Controller, WithNoLimitsItDoesNotRampFromAPoseInDegrees) {
  BenchRobot robot;
  robot.position[1] = 51.6;
  robot.controller.stand();
  EXPECT_STREQ(robot.step().culprit, "knee");
  EXPECT_EQ(robot.target(1).kp, 0);
}

TEST(Controller, WhileItStandsTermsSeeTheTargetsThatAreSent) {
  BenchRobot robot(BenchRobot::with(
      {{"action.initial", "20"}, {"observation.joint_from_default", "{term: joint_from_target}"}}));
  robot.controller.stand();
  for (int i = 0; i < 30; ++i) EXPECT_TRUE(robot.step().unfamiliar.empty());
}

TEST(Controller, AScheduledPolicyHoldsThePoseUntilItsFirstChunkAndNotForEver) {
  BenchRobot robot(
      BenchRobot::with({{"schedule", "naive"},
                        {"safety.dry", "0.5"},
                        {"action.offset", "0"},
                        {"observation",
                         "[{term: constant, value: [1, 2, 3, 4, 5, 6, 7], scale: 1e38}, "
                         "{term: depth_camera, camera: eye, size: 8}]"}}),
      "distill");
  EXPECT_STREQ(robot.step().culprit, "eye");
  std::ranges::fill(robot.controller.image("eye"), 1.0F);
  robot.controller.start();
  for (int i = 0; i < 24; ++i) {
    const ControlStatus& status = robot.step();
    EXPECT_TRUE(status.is_holding && !status.acted);
    EXPECT_EQ(robot.target(2).position, -1.8);
  }
  static_cast<void>(robot.step(0.04));
  EXPECT_EQ(robot.step().fault, Fault::policy);
}

TEST(Controller, ALoopThatIsTooSlowIsAFaultButARareMissIsOnlyCounted) {
  BenchRobot robot;
  robot.controller.start();
  for (int i = 1; i <= 500; ++i)
    ASSERT_EQ(robot.step(i % 50 == 0 ? 0.061 : 0.02).mode, Mode::running);
  EXPECT_EQ(robot.step().missed_steps, 20U);
  for (int i = 0; i < 40; ++i) static_cast<void>(robot.step(0.025));
  EXPECT_EQ(robot.step().fault, Fault::missed_deadline);
}

TEST(Controller, AnEffortIsLimitedInRateAndEndsInDamping) {
  BenchRobot robot(BenchRobot::with({{"action", "{type: torque, scale: 1000}"},
                                     {"joints.kp", "null"},
                                     {"joints.kd", "null"},
                                     {"safety.rate", "50"}}));
  robot.controller.start();
  EXPECT_TRUE(robot.step().is_rate_limited);
  EXPECT_EQ(std::abs(robot.target(0).effort), 1);
  EXPECT_EQ(robot.target(0).kd, 0);
  robot.controller.command()[0] = NAN;
  EXPECT_STREQ(robot.step().culprit, "command");
  EXPECT_EQ(robot.target(0).effort, 0);
  EXPECT_EQ(robot.target(0).kd, 4);
}

TEST(Controller, AnIncrementDoesNotWindUpBeyondALimit) {
  BenchRobot robot(BenchRobot::with({{"action", "{type: increment, clip: [1, 1]}"},
                                     {"observation.joint_from_default", "{term: joint_target}"},
                                     {"safety.position", "2"},
                                     {"safety.unfamiliar", "{beyond: 10, then: stop}"}}));
  robot.controller.start();
  for (int i = 0; i < 100; ++i) ASSERT_EQ(robot.step().mode, Mode::running);
  EXPECT_TRUE(robot.step().is_position_limited);
  EXPECT_EQ(robot.target(0).position, 2);
}

TEST(Controller, AChannelIsNamedOnlyWhileItStaysFarAlthoughItCrossesItsMean) {
  BenchRobot robot;
  robot.controller.start();
  robot.velocity[1] = 100;
  for (int i = 0; i < 5; ++i) EXPECT_TRUE(robot.step().unfamiliar.empty());
  for (int i = 0; i < 25; ++i) {
    robot.velocity[1] = 57 * std::sin(i);
    static_cast<void>(robot.step());
  }
  ASSERT_EQ(robot.step().unfamiliar.size(), 1U);
  EXPECT_STREQ(robot.step().unfamiliar[0], "joint_velocity[knee]");
  robot.velocity[1] = 0;
  for (int i = 0; i < 25; ++i) static_cast<void>(robot.step());
  EXPECT_TRUE(robot.step().unfamiliar.empty());
}

TEST(Controller, WhateverHappensEachTargetIsFiniteAndWithinItsLimits) {
  constexpr std::array wild{0.0, 1e30, -1e300, double{NAN}, double{INFINITY}, -3.0};
  constexpr std::array requests{&Controller::start, &Controller::start, &Controller::stand,
                                &Controller::clear, &Controller::clear, &Controller::stop};
  for (const char* between : {"hold", "interpolate"}) {
    BenchRobot robot(BenchRobot::with({{"action.scale", "30"},
                                       {"action.between", between},
                                       {"safety.position", "[-2, 1]"},
                                       {"safety.rate", "20"}}));
    Random random(7);
    const auto sometimes = [&](double usual) {
      return random.uniform() < 0.002 ? wild[random.bits() % wild.size()] : usual;
    };
    std::map<Mode, int> modes;
    JointTarget last;
    for (int i = 0; i < 10'000; ++i) {
      if (random.uniform() < 0.05) (robot.controller.*requests[random.bits() % requests.size()])();
      for (double& value : robot.position) value = sometimes(random.uniform(-2.05, 1.05));
      for (double& value : robot.velocity) value = sometimes(random.uniform(-5, 5));
      robot.now += random.uniform(0, 0.02);
      ++modes[robot.controller.step(sometimes(robot.now), sometimes(robot.now)).mode];
      for (const JointTarget& target : robot.controller.targets())
        ASSERT_TRUE(target.position >= -2 && target.position <= 1 && target.effort == 0) << i;
      if (last.kp > 0 && robot.target(0).kp > 0) {
        ASSERT_LE(std::abs(robot.target(0).position - last.position), 20 * 0.02 + 1e-9) << i;
      }
      last = robot.target(0);
    }
    for (const Mode mode :
         {Mode::damping, Mode::ramping, Mode::standing, Mode::running, Mode::fallback})
      EXPECT_GT(modes[mode], 100) << describe(mode);
  }
}

}  // namespace
}  // namespace motoric
