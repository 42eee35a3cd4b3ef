#include <fmt/core.h>

#include "fixture.h"
#include "robot/scorer.h"
#include "support/watch.h"

namespace motoric::robot {
namespace {

/// A list with one term of every kind, each with `keys`.
std::string every_term(std::string_view keys) {
  std::string terms = "[";
  for (const TermKind& kind : term_kinds()) {
    if (kind.name.ends_with("_camera")) continue;  // no part of the flat observation
    terms += fmt::format("{{term: {}, name: gyro, {}", kind.name, keys);
    if (kind.name == "constant") terms += ", value: 1";
    if (kind.name == "height_map") terms += ", x: {from: 0, to: 1, count: 3}, y: 0";
    if (std::ranges::count(kind.keys, "height") > 0) terms += ", height: 0.1";
    if (kind.name == "foot_landing") terms += ", beyond: 0.1";
    if (kind.name == "prompted_sensor") terms += ", sensors: [gyro, gyro]";
    if (kind.name == "mass") terms += ", bodies: trunk";
    if (kind.name == "friction") terms += ", geoms: right";
    terms += "},";
  }
  return terms + "]";
}

TEST(ControlLoop, NoTermAllocatesOrCallsTheSystemInAStepOrAReset) {
  const std::string history = "{length: 3, order: oldest_first, fill: first}";
  ControlLoop loop(
      load(preamble, {{"gait", "{frequency: 2, phases: [0, 0.5]}"},
                      {"prompt", "[left, right]"},
                      {"expert", "[{term: joint_position}]"},
                      {"feet", "[left, right]"},
                      {"critic_observation", every_term("lag: 1")},
                      {"observation", every_term("noise: 1, lag: 2, history: " + history)},
                      {"observation_history", history},
                      {"reward", every_term("weight: 1")},
                      {"fall", every_term("above: 99")},
                      {"success", every_term("below: 99")}}));
  Scorer scorer(loop.robot());
  Random random(1);
  Readings readings = random_readings(random);
  readings.ground_height.resize(loop.robot().ground_points.size());
  readings.feet.resize(2);
  readings.masses = {4};
  readings.frictions = {0.5, 0.6};

  const auto run = [&] {
    for (int step = 0; step < 10; ++step) {
      if (step == 5) loop.reset();
      loop.act(loop.observe(readings, &random).first(3));
      std::array<float, 3> advice{};
      loop.advise(readings, advice);
      scorer.score(readings, loop.memory());
    }
    return true;
  };
  EXPECT_EQ(test::watch(run), test::Conduct::clean);
}

}  // namespace
}  // namespace motoric::robot
