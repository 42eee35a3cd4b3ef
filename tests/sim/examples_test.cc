#include <cmath>
#include <numbers>
#include <set>

#include "sim/episodes.h"
#include "sim/robot_task.h"
#include "support/support.h"

namespace motoric::sim {
namespace {

RobotTask open(std::string_view example, const Overrides& overrides = {}) {
  return {robot::RobotFile(test::source_path(example), overrides), {}};
}

/// Swings the quadruped's legs by the clock, blind to all else.
struct Trotter final : Agent {
  Trotter(double its_stride, double its_lift) : stride(its_stride), lift(its_lift) {}

  std::size_t observation_size() const override { return 50; }
  std::size_t action_size() const override { return 12; }
  void reset() override {}
  void act(std::span<const float> observation, std::span<float> action) override {
    constexpr double lead = 0.7;  // for the lag of the servos
    const double clock = std::atan2(observation[49], observation[48]) + lead;
    for (std::size_t leg = 0; leg < 4; ++leg) {
      const double phase = clock + (leg == 1 || leg == 2 ? std::numbers::pi : 0);
      const double bend = lift * std::max(std::sin(phase), 0.0);
      action[3 * leg] = 0;
      action[3 * leg + 1] = static_cast<float>(stride * std::cos(phase) + 0.55 * bend);
      action[3 * leg + 2] = static_cast<float>(-bend);
    }
  }

  double stride;
  double lift;
};

TEST(Turntable, TheExpertSucceedsAtEachPromptAndOnlyAtThatOne) {
  RobotTask task = open("examples/foresight/robot.yaml");
  RobotTask other = open("examples/foresight/robot.yaml",
                         {{"success",
                           "[{term: prompted_sensor, sensors: [to_green, to_blue, to_red], "
                           "select: [0, 1], above: -0.032, below: 0.032}]"}});
  std::set<std::string> prompts;
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    for (RobotTask* judge : {&task, &other}) {
      judge->reset(seed);
      std::array<float, 2> action{};
      robot::Score score;
      for (std::size_t step = 0; step < judge->episode_steps(); ++step) {
        judge->advise(action);
        score = judge->step(action);
      }
      EXPECT_EQ(score.succeeded, judge == &task) << seed;
    }
    prompts.emplace(task.prompt());
  }
  EXPECT_EQ(prompts.size(), 3U);
}

Summary walk(const std::string& command, Trotter agent) {
  RobotTask task = open("examples/quadruped/robot.yaml", {{"command", command}});
  return run_episodes(task, agent, {.episodes = 3, .steps = 200});
}

TEST(Examples, TheQuadrupedIsPaidToTrotWhenToldToGoAndToStandWhenNot) {
  const Trotter trot(0.5, 0.7);
  const Trotter stand(0, 0);
  const Summary going = walk("[0.5, 0, 0]", trot);
  const Summary standing = walk("[0, 0, 0]", stand);
  EXPECT_EQ(going.falls + standing.falls, 0U);
  EXPECT_GT(going.base_velocity.value()[0], 0.3);
  EXPECT_GT(going.mean_return(), walk("[0.5, 0, 0]", stand).mean_return());
  EXPECT_GT(standing.mean_return(), walk("[0, 0, 0]", trot).mean_return());
}

TEST(Examples, TheCartPolesDifferOnlyInWhoSeesTheVelocities) {
  RobotTask plain = open("examples/cartpole/random_starts.yaml");
  RobotTask hidden = open("examples/cartpole/no_velocities.yaml");
  EXPECT_EQ(plain.policy_size(), 5U);
  EXPECT_EQ(hidden.policy_size(), 3U);
  plain.reset(1);
  hidden.reset(1);
  EXPECT_TRUE(std::ranges::equal(plain.observation(), hidden.observation()));
}

}  // namespace
}  // namespace motoric::sim
