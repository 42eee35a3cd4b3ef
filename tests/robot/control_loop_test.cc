#include <fmt/core.h>

#include <cmath>

#include "fixture.h"
#include "robot/scorer.h"

namespace motoric::robot {
namespace {

Robot observing(std::string_view terms, const Overrides& overrides = {}) {
  return load(fmt::format("{}observation: [{}]", preamble, terms), overrides);
}

Readings at_position(Values position) {
  return {std::move(position), Values(3), Values(3), Values(11)};
}

Values to_values(std::span<const double> values) { return {values.begin(), values.end()}; }

TEST(Term, SubtractsThenAppliesThenScalesThenClips) {
  ControlLoop loop(observing(
      "{term: joint_position, joints: [ankle, hip], offset: 1, apply: sin, scale: [2, 4], "
      "clip: [-3, [9, 1.5]]}"));
  expect_near(loop.observe(at_position({2, 7, 0.5})), {2 * std::sin(-0.5), 1.5});
}

TEST(Term, GravityLeansForwardWhenTheNoseIsDownAndRightWhenRolledRight) {
  ControlLoop loop(observing("{term: projected_gravity}"));
  Readings readings = at_position({0, 0, 0});
  readings.base.orientation = {std::cos(0.15), 0, std::sin(0.15), 0};
  expect_near(loop.observe(readings), {std::sin(0.3), 0, -std::cos(0.3)});
  readings.base.orientation = {std::cos(0.15), std::sin(0.15), 0, 0};
  expect_near(loop.observe(readings), {0, -std::sin(0.3), -std::cos(0.3)});
}

TEST(HeightMap, AsksForItsGridInOrderAndGivesTheHeightAboveEachPoint) {
  const std::string grid =
      "term: height_map, x: {from: -1, to: 1, count: 3}, y: {from: 5, to: 4, count: 2}";
  ControlLoop loop(observing(fmt::format(
      "{{{0}, fastest: x}}, {{{0}, fastest: y, offset: 0.5, scale: 2, clip: 6}}", grid)));
  Readings readings = at_position({0, 0, 0});
  readings.base.position = {7, 8, 3};
  for (const auto [x, y] : loop.robot().ground_points) readings.ground_height.push_back(y + x / 4);
  expect_near(loop.observe(readings), {-1.75, -2, -2.25, -0.75, -1, -1.25,  //
                                       -4.5, -2.5, -5, -3, -5.5, -3.5});
}

TEST(HeightMap, AGridThatIsUnclearOrHugeIsRefused) {
  for (const auto& mistake : std::initializer_list<std::array<std::string, 2>>{
           {"x: [0, 1], y: 0", "count: 11}"},
           {"x: {from: 0, to: 1, count: 1}, y: 0", "from 2 to"},
           {"x: {from: 0, to: 1, count: 2}, y: {from: 0, to: 1, count: 2}", "`fastest: x`"},
           {"x: {from: 0, to: 1, count: 1e5}, y: {from: 0, to: 1, count: 1e5}, fastest: x",
            "the limit is 100,000"},
       }) {
    EXPECT_TRUE(test::fails_with([&] { observing("{term: height_map, " + mistake[0] + "}"); },
                                 {mistake[1]}));
  }
}

TEST(Term, EveryLagLengthOrderAndFillGivesTheRightPastInEveryEpisode) {
  for (int choice = 0; choice < 36; ++choice) {
    const int lag = choice % 3;
    const int length = 1 + choice / 3 % 3;
    const bool newest_first = choice / 9 % 2 == 0;
    const bool zeros = choice / 18 == 0;
    const std::string term = fmt::format(
        "{{term: joint_position, joints: hip, lag: {}, history: {{length: {}, order: {}, fill: "
        "{}}}}}",
        lag, length, newest_first ? "newest_first" : "oldest_first", zeros ? "zeros" : "first");
    SCOPED_TRACE(term);
    ControlLoop loop(observing(term));
    for (const double start : {10, 20}) {
      loop.reset();
      for (int step = 0; step < 7; ++step) {
        Values expected;
        for (int i = 0; i < length; ++i) {
          const int then = step - (newest_first ? i : length - 1 - i);
          expected.push_back(then < 0 && zeros ? 0 : start + std::max(then - lag, 0));
        }
        expect_near(loop.observe(at_position({start + step, 0, 0})), expected);
      }
    }
  }
}

TEST(Noise, FillsItsRangeBeforeScalingAndIsAbsentWithoutASource) {
  ControlLoop loop(
      observing("{term: joint_position, noise: [0.1, 0, 0], scale: 10}", {{"noise_level", "2"}}));
  const Readings readings = at_position({0, 0.5, 0});
  Random random(3);
  std::vector<float> seen;
  for (int i = 0; i < 500; ++i) {
    const std::span<const float> observation = loop.observe(readings, &random);
    seen.push_back(observation[0]);
    EXPECT_EQ(observation[1], 5);
  }
  EXPECT_NEAR(std::ranges::min(seen), -1.95, 0.05);
  EXPECT_NEAR(std::ranges::max(seen), 1.95, 0.05);
  expect_near(loop.observe(readings), {0, 5, 0});
}

TEST(Action, IsClippedThenScaledThenLimitedAndOtherJointsRest) {
  ControlLoop loop(observing(
      "{term: action}",
      {{"action.joints", "[ankle, hip]"}, {"action.clip", "1"}, {"action.limits", "[-9, 0.25]"}}));
  EXPECT_EQ(to_values(loop.act(std::array{3.0F, 0.5F})), (Values{0.25, 0.9, -1.3}));
  expect_near(loop.observe(at_position({0, 0, 0})), {3, 0.5});
}

TEST(Action, ATorqueDoesNotStartFromTheDefaultPose) {
  ControlLoop loop(observing("{term: action}", {{"action.type", "torque"}}));
  EXPECT_EQ(to_values(loop.act(std::array{2.0F, 0.0F, -4.0F})), (Values{1, 0, -2}));
}

TEST(ControlLoop, ResetForgetsActionsTargetsAndTheClock) {
  ControlLoop loop(observing(
      "{term: action}, {term: action_rate}, {term: joint_target}, {term: gait_phase, apply: cos}",
      {{"gait", "{frequency: 3, phases: 0.5}"}, {"action.type", "increment"}}));
  for (int i = 0; i < 2; ++i) loop.act(std::array{1.0F, 2.0F, 3.0F});
  loop.reset();
  expect_near(loop.observe(at_position({0, 0, 0})), {0, 0, 0, 0, 0, 0, 0.1, 0.9, -1.8, -1});
}

TEST(ControlLoop, IncrementsMayStartFromTheMeasuredJoints) {
  ControlLoop loop(
      observing("{term: joint_target}", {{"action", "{type: increment, initial: Measured}"}}));
  for (const double first : {0.5, -0.25}) {
    loop.reset();
    expect_near(loop.observe(at_position({first, 0, 1})), {first, 0, 1});
    loop.act(std::array{1.0F, 0.0F, 0.0F});
    expect_near(loop.observe(at_position({0, 0, 0})), {first + 1, 0, 1});
  }
}

Score score_at(Values position, const Overrides& overrides) {
  const ControlLoop loop(observing("{term: alive}", overrides));
  return Scorer(loop.robot()).score(at_position(std::move(position)), loop.memory());
}

TEST(Scorer, WeighsEachMeasure) {
  const auto reward = [](std::string_view measure) {
    const std::string terms = fmt::format(
        "[{{term: alive, weight: 100}}, {{term: joint_position, weight: 2, {}}}]", measure);
    return score_at({1, -2, 0}, {{"reward", terms}}).reward - 100;
  };
  EXPECT_EQ(reward("measure: sum"), -2);
  EXPECT_EQ(reward("measure: abs"), 6);
  EXPECT_EQ(reward("measure: square"), 10);
  EXPECT_NEAR(reward("measure: bell, width: 2"), 2 * std::exp(-1.25), 1e-12);
}

TEST(Scorer, TracksTheCommandWithPlanarVelocityAndYawRate) {
  ControlLoop loop(observing("{term: velocity_error}"));
  Readings readings = at_position({0, 0, 0});
  readings.base.linear_velocity = {3, 2, 9};
  readings.base.angular_velocity = {9, 9, 1};
  expect_near(loop.observe(readings), {2, 1.5, 1.25});
}

TEST(Scorer, OneTestMakesAFallAndSuccessNeedsAll) {
  const Overrides rules{{"fall", "[{term: joint_position, below: -5, above: [5, 6, 7]}]"},
                        {"success", "[{term: joint_position, above: 0, below: 9}]"}};
  EXPECT_FALSE(score_at({-5, 6, 7}, rules).fallen);
  EXPECT_TRUE(score_at({0, -5.1, 0}, rules).fallen);
  EXPECT_TRUE(score_at({5.1, 0, 0}, rules).fallen);
  EXPECT_EQ(score_at({1, 1, 1}, rules).succeeded, true);
  EXPECT_EQ(score_at({1, -1, 1}, rules).succeeded, false);
  EXPECT_EQ(score_at({8, 1, 1}, rules).succeeded, false) << "a fall is no success";
  EXPECT_EQ(score_at({1, 1, 1}, {}).succeeded, std::nullopt);
}

}  // namespace
}  // namespace motoric::robot
