#include <algorithm>
#include <cmath>
#include <thread>

#include "control/latency.h"
#include "motoric/motoric.h"
#include "support/numbers.h"
#include "support/tree_file.h"

namespace motoric {
namespace {

using test::fails_with;
using Floats = std::vector<float>;

Policy open(const char* family, const char* entry = "") {
  return Policy::open(test::TreeFile::of_family(family).save(),
                      {entry, test::small_settings(family), [](std::string_view) {}});
}

Floats observations(std::size_t rows, std::uint64_t seed = 0) {
  Random random(seed);
  return test::normal_values(rows * 7, random);
}

Floats act(Runner& runner, std::span<const float> observation) {
  Floats action(observation.size() / 7 * 3);
  EXPECT_EQ(runner.step(observation, action), Status::ok);
  return action;
}

Floats row(const Floats& rows, std::size_t index, std::size_t width) {
  return {rows.begin() + index * width, rows.begin() + (index + 1) * width};
}

TEST(Runner, StepsCarryTheStateAsUnrollDoes) {
  const Floats sequence = observations(5);
  Runner whole(open("recurrent_ppo", "unroll"), {.max_sizes = {{"time", 5}}});
  const Floats expected = act(whole, sequence);
  Runner runner(open("recurrent_ppo"));
  for (std::size_t t = 0; t < 5; ++t)
    EXPECT_EQ(act(runner, row(sequence, t, 7)), row(expected, t, 3));
}

TEST(Runner, ResetStartsAllRowsOrOneAfresh) {
  Runner runner(open("recurrent_ppo"), {.max_sizes = {{"batch", 2}}});
  const Floats first = act(runner, observations(2));
  const Floats second = act(runner, observations(2));
  runner.reset();
  EXPECT_EQ(act(runner, observations(2)), first);
  ASSERT_EQ(runner.reset(1), Status::ok);
  const Floats mixed = act(runner, observations(2));
  EXPECT_NE(first, second);
  EXPECT_EQ(row(mixed, 0, 3), row(second, 0, 3));
  EXPECT_EQ(row(mixed, 1, 3), row(first, 1, 3));
  EXPECT_EQ(runner.reset(2), Status::wrong_size);
}

TEST(Runner, ASnapshotBringsBackTheStateAndTheNoiseInAnyRunner) {
  const Policy policy = open("recurrent_ppo");
  Runner runner(policy, {.sample = true, .seed = 1});
  act(runner, observations(1));
  const Snapshot snapshot = runner.snapshot();
  const Floats expected = act(runner, observations(1));

  Runner other(policy, {.sample = true, .seed = 2});
  ASSERT_EQ(other.restore(snapshot), Status::ok);
  EXPECT_EQ(act(other, observations(1)), expected);
  EXPECT_EQ(Runner(policy, {.max_sizes = {{"batch", 2}}}).restore(snapshot), Status::wrong_size);
}

TEST(Runner, SamplesOnlyIfAskedAndAsItsSeedSays) {
  const Policy policy = open("brax_ppo");
  const auto two_actions = [&](const RunnerOptions& options) {
    Runner runner(policy, options);
    return std::array{act(runner, observations(1)), act(runner, observations(1))};
  };
  const auto means = two_actions({});
  const auto samples = two_actions({.sample = true, .seed = 5});
  EXPECT_EQ(means[0], means[1]);
  EXPECT_NE(samples[0], samples[1]);
  EXPECT_EQ(samples, two_actions({.sample = true, .seed = 5}));
  EXPECT_NE(samples, two_actions({.sample = true, .seed = 6}));
}

TEST(Runner, AFailedStepWritesNoActionAndChangesNoState) {
  const Policy policy = open("recurrent_ppo");
  Runner runner(policy, {.sample = true});
  Floats action(3, 9);
  EXPECT_EQ(runner.step(), Status::missing_input);
  EXPECT_EQ(runner.step(Floats(6), action), Status::wrong_size);
  EXPECT_EQ(runner.step(Floats(7, NAN), action), Status::non_finite_input);
  EXPECT_EQ(runner.step(Floats(7, 1e30F), action), Status::non_finite_output);
  EXPECT_EQ(action, Floats(3, 9));
  Runner fresh(policy, {.sample = true});
  EXPECT_EQ(act(runner, observations(1)), act(fresh, observations(1)));
}

TEST(Runner, ABufferThatWasTakenButNotFilledFailsTheStep) {
  Runner runner(open("mlp_ppo"), {.sample = true});
  const std::span<float> observation = runner.input("obs");
  std::ranges::fill(observation.first(6), 0.0F);
  EXPECT_EQ(runner.step(), Status::non_finite_input);
  observation[6] = 0;
  EXPECT_EQ(runner.step(), Status::ok);
  runner.input("noise");
  EXPECT_EQ(runner.step(), Status::non_finite_input);
}

TEST(Runner, OutputsKeepTheLastGoodStep) {
  Runner runner(open("mlp_ppo"));
  Floats action = act(runner, observations(1));
  EXPECT_EQ(runner.step(Floats(7, 1e30F), action), Status::non_finite_output);
  EXPECT_TRUE(std::ranges::equal(runner.output("action"), action));
}

TEST(Runner, AMaskMustBeOnesAndThenZeros) {
  Runner runner(open("foresight"), {.max_sizes = {{"prefix", 2}}});
  for (const char* name : {"hidden", "proprio", "action_prefix", "delta_t"})
    std::ranges::fill(runner.input(name), 1.0F);
  const auto step_with = [&](const Floats& mask) {
    std::ranges::copy(mask, runner.input("prefix_mask").begin());
    return runner.step();
  };
  EXPECT_EQ(step_with({1, 0}), Status::ok);
  EXPECT_EQ(step_with({0, 1}), Status::invalid_mask);
  EXPECT_EQ(step_with({0, -1e9F}), Status::invalid_mask);
}

TEST(Runner, RunsAtAnySizeUpToItsMaximum) {
  Runner runner(open("residual_ppo"), {.max_sizes = {{"batch", 9}}});
  const Floats all = act(runner, observations(9));
  ASSERT_EQ(runner.resize("batch", 1), Status::ok);
  EXPECT_EQ(act(runner, row(observations(9), 4, 7)), row(all, 4, 3));
  EXPECT_EQ(runner.output("action").size(), 3);
  EXPECT_EQ(runner.resize("batch", 10), Status::wrong_size);
  EXPECT_EQ(runner.resize("batch", 0), Status::wrong_size);
  EXPECT_EQ(runner.resize("time", 1), Status::unknown_name);
}

TEST(Runner, RefusesOptionsAndNamesThatDoNotFit) {
  const Policy policy = open("mlp_ppo");
  const auto make = [&](const RunnerOptions& options) {
    return [=] { const Runner runner(policy, options); };
  };
  EXPECT_TRUE(fails_with(make({.max_sizes = {{"btach", 2}}}), {"did you mean 'batch'"}));
  EXPECT_TRUE(fails_with(make({.max_sizes = {{"batch", 0}}}), {"1 or more"}));
  EXPECT_TRUE(fails_with(make({.threads = 0}), {"threads"}));
  EXPECT_TRUE(fails_with([&] { Runner(policy).input("ob"); }, {"did you mean 'obs'"}));
}

TEST(Runner, ThreadsShareAPolicyAndTeamsChangeNoBit) {
  const Policy policy = open("brax_ppo");
  std::array<Floats, 3> actions;
  {
    std::array<std::jthread, 3> users;
    for (std::size_t i = 0; i < users.size(); ++i) {
      users[i] = std::jthread([&, i] {
        Runner runner(policy, {.max_sizes = {{"batch", 13}}, .threads = i + 1});
        for (int step = 0; step < 3; ++step) actions[i] = act(runner, observations(13));
      });
    }
  }
  EXPECT_EQ(actions[1], actions[0]);
  EXPECT_EQ(actions[2], actions[0]);
}

TEST(Runner, ThePlannerDrawsItsOwnNoiseAndForgetsAllAtAReset) {
  const Policy policy = open("world_model");
  const auto act_from = [&](Runner& runner, float reading) {
    Floats action(3);
    EXPECT_EQ(runner.step(Floats(policy.observation_size(), reading), action), Status::ok);
    return action;
  };
  Runner first(policy, {.seed = 1});
  Runner same(policy, {.threads = 2, .seed = 1});
  Runner other(policy, {.seed = 2});
  const Floats action = act_from(first, 0.5F);
  EXPECT_EQ(act_from(same, 0.5F), action);
  EXPECT_NE(act_from(other, 0.5F), action);

  // With the noise given, only the history can make a difference.
  for (Runner* runner : {&first, &other}) {
    for (const char* name : {"policy_noise", "sample_noise"})
      std::ranges::fill(runner->input(name), 0.25F);
  }
  EXPECT_NE(act_from(first, 0.1F), act_from(other, 0.1F));
  first.reset();
  other.reset();
  EXPECT_EQ(act_from(first, 0.1F), act_from(other, 0.1F));
}

TEST(Runner, ImagesAreBytesAndMasksStartAsOnes) {
  Runner runner(open("manipulation", "encode"));
  for (const char* name : {"proprio_obs_hist", "acts_hist"})
    std::ranges::fill(runner.input(name), 0.0F);
  EXPECT_EQ(runner.step(), Status::missing_input);
  EXPECT_TRUE(fails_with([&] { runner.input("extero_obs"); }, {"uint8", "input_bytes"}));
  EXPECT_TRUE(fails_with([&] { runner.input_bytes("acts_hist"); }, {"float32"}));
  EXPECT_EQ(runner.input_bytes("extero_obs").size(), 2 * 23 * 24 * 3);
  EXPECT_EQ(runner.step(), Status::ok);

  Runner reducer(open("foresight", "reduce"), {.max_sizes = {{"tokens", 5}}});
  EXPECT_EQ(std::ranges::count(reducer.input("hidden_mask"), 1.0F), 5);
}

TEST(LatencyHistogram, QuantilesAreWithinTwoTenthsOfAPercent) {
  LatencyHistogram histogram;
  for (int i = 1; i <= 1000; ++i) histogram.add(std::chrono::nanoseconds(i * i * 37));
  EXPECT_NEAR(histogram.quantile(0.001), 37e-9, 1e-15);
  EXPECT_NEAR(histogram.quantile(0.5) / (500 * 500 * 37e-9), 1.001, 0.001);
  EXPECT_NEAR(histogram.quantile(0.99) / (990 * 990 * 37e-9), 1.001, 0.001);
  EXPECT_DOUBLE_EQ(histogram.quantile(1), 37e-3);
}

}  // namespace
}  // namespace motoric
