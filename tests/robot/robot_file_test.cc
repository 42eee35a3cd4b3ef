#include <fmt/core.h>

#include "fixture.h"

namespace motoric::robot {
namespace {

using test::fails_with;

const std::string valid = preamble + R"(observation:
  - {term: sensor, name: gyro, scale: 0.25}
  - {term: joint_from_default}
  - {term: command}
)";

std::string replaced(std::string text, std::string_view old, std::string_view with) {
  EXPECT_NE(text.find(old), std::string::npos) << old;
  for (std::size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += with.size()) {
    text.replace(at, old.size(), with);
  }
  return text;
}

/// The first observation and the first targets, which between them show most of a file's meaning.
Values behaviour(const Robot& robot) {
  ControlLoop loop(robot);
  Random random(1);
  const std::span<const float> observation = loop.observe(random_readings(random));
  Values all(observation.begin(), observation.end());
  for (const double target : loop.act(std::array{1.0F, 2.0F, 3.0F})) all.push_back(target);
  return all;
}

TEST(RobotFile, MeansTheSameHoweverItIsSavedOrSpelt) {
  std::string utf16 = "\xff\xfe";
  for (const char letter : valid) utf16 += {letter, '\0'};
  for (const std::string& text : {
           "\xef\xbb\xbf" + valid,
           utf16,
           "---\n" + valid + "...\n",
           valid + "---\n",
           valid + "\t\n\t# a remark",
           replaced(valid, "\n", "\r\n"),
           replaced(valid, "\n", "\r"),
           replaced(valid, "type: position", "Type: POSITION"),
           replaced(valid, "term: command", "term: Command"),
           replaced(valid, "0.25}", "'+25e-2'}"),
           replaced(valid, "  scale: 0.5", "  <<: [{scale: 0.5}, {scale: 9, type: torque}]"),
           replaced(replaced(valid, "scale: 0.5", "scale: &half 0.5"), "1, 0.5,", "1, *half,"),
       }) {
    EXPECT_EQ(behaviour(load(text)), behaviour(load(valid))) << text;
  }
}

TEST(RobotFile, AMistakeIsRefusedWithItsLineAndItsCure) {
  struct Mistake {
    std::string_view right, wrong, place, cure;
  };
  for (const auto& mistake : std::initializer_list<Mistake>{
           {"control_period", "control_priod", ":2: control_priod", "mean 'control_period'?"},
           {"scale: 0.25", "scael: 0.25", ":11: observation.0.scael", "mean 'scale'?"},
           {"scale: 0.25", "scale:0.25", ":11:", "a space after the colon"},
           {"scale: 0.25", "scale: 0,25", ":11:", "write 0.25"},
           {"scale: 0.5", "scale: 0,5", ":8: action.scale", "write 0.5"},
           {"scale: 0.5", "scale: .nan", ":8: action.scale", "not a finite number"},
           {"scale: 0.5", "scale:", ":8: action.scale", "found no value"},
           {"scale: 0.5", "scale: 0.5\n  Scale: 1", ":9:", "'Scale' is given twice"},
           {"  scale: 0.5", "\tscale: 0.5", ":8:", "use spaces"},
           {"  scale: 0.5", "\u00a0 scale: 0.5", ":8:", "no-break space"},
           {"0.9, -1.8", "0.9", ":5: joints.default", "has 2 numbers, but needs 3"},
           {"0.9, -1.8", "0,9, -1.8", ":5: joints.default", "write 0.5"},
           {"-1.8]", "-1.8", "not valid YAML", "brackets"},
           {"knee,", "Knee,", ":4: joints.names.1", "mean 'knee'?"},
           {"knee,", "hip,", ":4: joints.names.1", "listed twice"},
           {"name: gyro", "name: giro", ":11: observation.0.name", "mean 'gyro'?"},
           {"scale: 0.25", "select: [3]", ":11: observation.0.select.0", "from 0 to 2"},
           {"scale: 0.25", "clip: [1, -1]", ":11: observation.0.clip", "[low, high]"},
           {"scale: 0.25", "history: 3", ":11: observation.0.history", "order: newest_first"},
           {"scale: 0.25", "lag: 1.5", ":11: observation.0.lag", "whole number"},
           {"term: command", "term: comand", ":13: observation.2.term", "mean 'command'?"},
           {"{term: command}", "command", ":13: observation.2", "no key 'term'"},
           {"term: command", "term: gait_phase", ":13: observation.2", "gait: {"},
           {"  default: [0.1, 0.9, -1.8]\n", "", ":5: action", "joints.default"},
           {"version: 1", "version: 2\nnovelty: 1", ":1: version", "newer motoric"},
           {"version: 1", "```yaml\nversion: 1", ":1:", "Markdown"},
           {"version: 1", "", "robot.yaml", "`version: 1`"},
           {"command: [", "---\ncommand: [", ":10:", "keep one document"},
       }) {
    const std::string text = replaced(valid, mistake.right, mistake.wrong);
    EXPECT_TRUE(fails_with([&] { load(text); }, {mistake.place, mistake.cure})) << text;
  }
}

TEST(RobotFile, KeysThatWouldHaveNoEffectAreRefused) {
  EXPECT_TRUE(fails_with([] { load(valid, {{"action.type", "torque"}, {"joints.kp", "3"}}); },
                         {"joints.kp", "only on an action of type position"}));
  EXPECT_TRUE(fails_with([] { load(valid + "reward: [{term: alive, weight: 1, width: 2}]"); },
                         {"measure: bell"}));
  EXPECT_TRUE(fails_with([] { load(valid, {{"noise_level", "1"}}); }, {"no term has one"}));
  EXPECT_TRUE(fails_with([] { load(valid + "fall: [{term: alive}]"); }, {"'below', 'above'"}));
  EXPECT_TRUE(fails_with([] { load(valid + "fall: [{term: alive, below: 0, noise: 1}]"); },
                         {"fall.0.noise", "no such key"}));
}

TEST(RobotFile, WhatIsNoRobotFileOrIsTooLargeIsRefused) {
  std::string bomb = "a0: &a0 [x, x]\n";
  for (int i = 1; i < 25; ++i) bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}]\n", i, i - 1);
  const std::string history = "{length: 1000, order: newest_first, fill: zeros}";
  EXPECT_TRUE(fails_with([&] { load(bomb); }, {"100,000 values"}));
  EXPECT_TRUE(fails_with([] { load("a: &a [*a]"); }, {"inside the value"}));
  EXPECT_TRUE(fails_with([] { load(std::string(5000, '[')); }, {"32 deep"}));
  EXPECT_TRUE(fails_with([] { load(std::string(2 << 20, '#')); }, {"1.0 MiB"}));
  EXPECT_TRUE(fails_with([] { load(""); }, {"no robot file"}));
  EXPECT_TRUE(fails_with([] { load("<mujoco/>"); }, {"no robot file", "--scene"}));
  EXPECT_TRUE(fails_with([] { load(std::string("PK\0\0", 4)); }, {"not text"}));
  EXPECT_TRUE(fails_with(
      [&] { load(valid, {{"observation_history", history}, {"observation.0.history", history}}); },
      {"the limit is 1,000,000"}));
}

TEST(RobotFile, AnyDamageGivesARobotOrAnError) {
  constexpr std::string_view marks = "[]{},:&*-'\"#|>!?\n 0";
  Random random(7);
  int refused = 0;
  for (int trial = 0; trial < 200; ++trial) {
    std::string text = valid;
    text[random.bits() % text.size()] = marks[random.bits() % marks.size()];
    try {
      EXPECT_GT(load(text).observation_size(), 0U);
    } catch (const Error& error) {
      EXPECT_NE(std::string_view(error.what()).find("robot.yaml"), std::string_view::npos);
      ++refused;
    }
  }
  EXPECT_GT(refused, 150);
}

TEST(Override, EqualsAnEditOfTheFile) {
  struct Edit {
    std::string path, value, old, with;
  };
  for (const auto& [path, value, old, with] : std::initializer_list<Edit>{
           {"command", "[2,0,0]", "[1, 0.5, -0.25]", "[2, 0, 0]"},
           {"command.1", "3", "1, 0.5,", "1, 3,"},
           {"Action.Scale", "1", "scale: 0.5", "scale: 1"},
           {"action.scale", "null", "scale: 0.5", ""},
           {"observation.gyro.scale", "4", "scale: 0.25", "scale: 4"},
           {"observation.command.clip", "0.3", "term: command", "term: command, clip: 0.3"},
           {"observation.1", "null", "- {term: joint_from_default}", ""},
       }) {
    const Values overridden = behaviour(load(valid, {{path, value}}));
    EXPECT_EQ(overridden, behaviour(load(replaced(valid, old, with)))) << path;
    EXPECT_NE(overridden, behaviour(load(valid))) << path;
  }
}

TEST(Override, AMistakeNamesTheFlagAndNotTheFile) {
  for (const auto& mistake : std::initializer_list<std::array<std::string, 3>>{
           {"command", "1,0,0", "such as [1, 0, 0]"},
           {"command", "[1,0", "not valid YAML"},
           {"command", "", "no value"},
           {"command.3", "1", "has 3 items"},
           {"action.scal", "1", "mean 'scale'?"},
           {"action.scal", "null", "no such key"},
           {"action.scale.x", "1", "is one value"},
           {"observation.giro.scale", "1", "mean 'gyro'?"},
       }) {
    EXPECT_TRUE(fails_with([&] { load(valid, {{mistake[0], mistake[1]}}); },
                           {"--set " + mistake[0], mistake[2]}));
  }
  EXPECT_TRUE(
      fails_with([] { load(valid + "  - {term: command}", {{"observation.command.lag", "1"}}); },
                 {"items 2 and 3", "give the index"}));
}

TEST(Override, OtherKeysAreLeftForThePolicy) {
  const test::ScratchFolder folder;
  const RobotFile file(folder.write("robot.yaml", valid), {{"activation", "elu"}, {"delay", "2"}});
  EXPECT_EQ(file.policy_settings(), (Overrides{{"activation", "elu"}}));
}

TEST(Override, APrefixSendsAnyKeyToThePolicy) {
  const test::ScratchFolder folder;
  const RobotFile file(folder.write("robot.yaml", valid), {{"Policy.delay", "3"}, {"delay", "2"}});
  EXPECT_EQ(file.policy_settings(), (Overrides{{"delay", "3"}}));
  EXPECT_EQ(file.root().at("delay").number(), 2);
  EXPECT_TRUE(fails_with([] { load(valid, {{"policy.discount", "1"}, {"discount", "0"}}); },
                         {"'discount' is given twice"}));
}

TEST(Robot, APolicyOfOtherSizesIsRefusedWithTheSum) {
  const Robot robot =
      load(valid, {{"observation.gyro.history", "{length: 2, order: oldest_first, fill: first}"},
                   {"observation_history", "{length: 3, order: newest_first, fill: zeros}"}});
  robot.check_policy(36, 3);
  EXPECT_TRUE(fails_with([&] { robot.check_policy(48, 3); },
                         {"add up to 36, but the policy takes 48", "6  gyro (3 × a history of 2)",
                          "+    3  joint_from_default", "=   12", "×    3  observation_history"}));
  EXPECT_TRUE(
      fails_with([&] { robot.check_policy(36, 4); }, {"size 3 (hip, knee, ankle)", "gives 4"}));
}

}  // namespace
}  // namespace motoric::robot
