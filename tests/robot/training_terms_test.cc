#include <cmath>

#include "fixture.h"
#include "robot/scorer.h"

namespace motoric::robot {
namespace {

using test::fails_with;

const std::string walker = preamble + R"(feet: [left, right]
gait: {frequency: 2, phases: [0.1, 0.5], swing: 0.4}
observation: [{term: command}]
)";

/// The left foot is in the air, and the right has just landed.
Readings stride() {
  return {.joint_position = {9, 2.9, -9},
          .joint_velocity = {1, -2, 3},
          .joint_torque = {2, 2, 0},
          .feet = {{.height = 0.06, .velocity = {0, 4, 1}, .air_time = 0.1},
                   {.touches = true, .force = 7, .velocity = {0.6, 0.8, 2}, .air_time = 0.3}}};
}

TEST(Terms, EachTermOfLocomotionHasItsStatedValue) {
  for (const auto& [term, expected] : std::initializer_list<std::pair<std::string, Values>>{
           {"joint_power", {2, -4, 0}},
           {"joint_beyond_limits", {0, 0, 0}},
           {"joint_beyond_limits, within: 0.5", {0, 0.9, 0}},
           {"foot_contact", {0, 1}},
           {"foot_force", {0, 7}},
           {"foot_height", {0.06, 0}},
           {"foot_velocity", {0, 4, 1, 0.6, 0.8, 2}},
           {"foot_air_time", {0.1, 0}},
           {"foot_landing, beyond: 0.25", {0, 0.05}},
           {"foot_slip", {0, 1}},
           {"foot_clearance, height: 0.1", {-0.08, -0.1}},
           {"gait_contact", {1, 1}},
           {"gait_height_error, height: 0.1", {0.06 - 0.1 * std::sqrt(0.5), 0}},
       }) {
    SCOPED_TRACE(term);
    ControlLoop loop(load(walker, {{"observation", "[{term: " + term + "}]"}}));
    expect_near(loop.observe(stride()), expected);
  }
  ControlLoop out_of_step(
      load(walker, {{"observation", "[{term: gait_contact}]"}, {"gait.phases", "[0.4, 0]"}}));
  expect_near(out_of_step.observe(stride()), {0, 0});
}

TEST(Terms, TheCriticsFollowThePolicysAndStayOutOfItsHistory) {
  ControlLoop loop(
      load(walker, {{"observation_history", "{length: 2, order: newest_first, fill: zeros}"},
                    {"critic_observation", "[{term: foot_force}]"}}));
  expect_near(loop.observe(stride()), {1, 0.5, -0.25, 0, 0, 0});
  expect_near(loop.whole_observation(), {1, 0.5, -0.25, 0, 0, 0, 0, 7});
  loop.robot().check_policy(6, 3);
  loop.robot().check_policy(8, 3);
  EXPECT_TRUE(fails_with([&] { loop.robot().check_policy(7, 3); }, {"8 with critic_observation"}));
}

TEST(Scorer, ATermCountsOnlyWhenItsTimeHasComeAndTheFloorSparesAFall) {
  const auto reward = [](Overrides overrides) {
    overrides["reward"] =
        "[{term: alive, weight: -10}, {term: alive, weight: 1, when: moving}, "
        "{term: alive, weight: 2, when: standing}, {term: alive, weight: -4, when: fallen}]";
    const ControlLoop loop(load(walker, overrides));
    return Scorer(loop.robot()).score(stride(), loop.memory()).reward;
  };
  const std::pair falls{"fall", "[{term: alive, above: 0}]"};
  EXPECT_EQ(reward({}), -9);
  EXPECT_EQ(reward({{"command", "[0, 0.01, 0]"}}), -8);
  EXPECT_EQ(reward({{"gait.standing", "{below: 2, phase: 0.5}"}}), -8);
  EXPECT_EQ(reward({falls}), -13);
  EXPECT_EQ(reward({{"reward_floor", "0"}}), 0);
  EXPECT_EQ(reward({{"reward_floor", "-20"}}), -9);
  EXPECT_EQ(reward({{"reward_floor", "0"}, falls}), -4);
}

TEST(Terms, WhatATermLacksIsNamed) {
  const auto refuses = [](const Overrides& overrides, std::string_view phrase) {
    return fails_with([&] { load(walker, overrides); }, {phrase});
  };
  const std::pair clocked{"observation", "[{term: gait_contact}]"};
  EXPECT_TRUE(refuses({clocked, {"feet", "null"}}, "needs the key 'feet'"));
  EXPECT_TRUE(refuses({clocked, {"feet", "left"}}, "each of the 1 feet, but there are 2"));
  EXPECT_TRUE(refuses({{"feet", "[lefft]"}}, "mean 'left'?"));
  EXPECT_TRUE(refuses({{"gait.swing", "50"}}, "below 1"));
  EXPECT_TRUE(refuses({{"observation", "[{term: joint_beyond_limits, within: 95}]"}}, "0.95"));
  EXPECT_TRUE(refuses({{"critic_observation", "[{term: alive, noise: 1}]"}}, "no such key"));
  EXPECT_TRUE(refuses({{"command", "null"},
                       {"observation", "[{term: alive}]"},
                       {"reward", "[{term: alive, weight: 1, when: moving}]"}},
                      "needs the key 'command'"));
}

TEST(ObservationParts, FollowTheTermsAndAMapsFastestAxisComesFirst) {
  using enum ObservationPart::Kind;
  const std::string file = preamble + R"(observation:
  - {term: joint_velocity, history: {length: 2, order: newest_first, fill: zeros}}
  - {term: height_map, x: {from: 0, to: 1, count: 2}, y: {from: 0, to: 1, count: 5}, fastest: y}
  - {term: command, name: wish}
)";
  std::vector<std::tuple<std::string, ObservationPart::Kind, Shape>> found;
  for (const auto& [name, kind, shape] : load(file).observation_parts())
    found.emplace_back(name, kind, shape);
  EXPECT_EQ(found, decltype(found)({{"joint_velocity", proprioception, {6}},
                                    {"height_map", height_map, {5, 2}},
                                    {"wish", command, {3}}}));
  const Overrides stacked{{"observation_history", "{length: 2, order: newest_first, fill: zeros}"}};
  EXPECT_EQ(load(file, stacked).observation_parts().at(0).shape, Shape{38});
}

}  // namespace
}  // namespace motoric::robot
