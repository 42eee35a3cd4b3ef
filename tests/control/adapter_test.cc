#include "motoric/adapter.h"

#include <algorithm>
#include <cmath>
#include <thread>

#include "checkpoint/checkpoint.h"
#include "core/random.h"
#include "support/tree_file.h"

namespace motoric {
namespace {

using Floats = std::vector<float>;
using test::fails_with;

const PolicyOptions quiet{.entry = "relay", .on_note = [](auto) {}};
const Floats measured{0.5F, -1.5F};

Floats image(std::uint64_t seed) {
  Floats depth(64);
  Random(seed).fill_normal(depth);
  return depth;
}

Floats estimate(Runner& runner) {
  std::ranges::fill(runner.input("proprio"), 0.25F);
  std::ranges::copy(image(0), runner.input("depth").begin());
  EXPECT_EQ(runner.step(), Status::ok);
  return {runner.output("physics").begin(), runner.output("physics").end()};
}

Floats estimate(const std::filesystem::path& checkpoint) {
  Runner runner(Policy::open(checkpoint, quiet));
  return estimate(runner);
}

class Adapting : public testing::Test {
 protected:
  const test::TreeFile tree_ = test::TreeFile::of_family("distill");
  const std::filesystem::path student_ = tree_.save();
  const AdapterOptions options_{.policy = quiet, .learning_rate = 0.02, .batch_size = 8};
};

TEST_F(Adapting, TheRunnerLearnsWhatIsMeasuredOnlyWhenItTakesTheWeights) {
  Adapter adapter(student_, options_);
  for (std::uint64_t i = 0; i < 40; ++i) ASSERT_EQ(adapter.offer(image(i), measured), Status::ok);
  adapter.wait();
  EXPECT_EQ(estimate(adapter.runner()), estimate(student_));
  EXPECT_EQ(adapter.progress().samples, 0U);

  EXPECT_TRUE(adapter.take_weights());
  EXPECT_FALSE(adapter.take_weights());
  EXPECT_EQ(adapter.progress().samples, 40U);
  for (std::size_t i = 0; i < 2; ++i) EXPECT_NEAR(estimate(adapter.runner())[i], measured[i], 0.1);
}

TEST_F(Adapting, WhatIsSavedActsAsTheRunnerAndDiffersInFourKernels) {
  const test::ScratchFolder folder;
  Adapter adapter(student_, options_);
  ASSERT_EQ(adapter.offer(image(0), measured), Status::ok);
  adapter.wait();
  adapter.take_weights();
  adapter.save(folder.path() / "adapted");
  EXPECT_EQ(estimate(folder.path() / "adapted"), estimate(adapter.runner()));
  EXPECT_TRUE(fails_with([&] { adapter.save(folder.path() / "adapted"); }, {"adapted"}));

  const Checkpoint before = Checkpoint::open(student_, quiet.on_note);
  const Checkpoint after = Checkpoint::open(folder.path() / "adapted", quiet.on_note);
  ASSERT_EQ(after.leaves().size(), before.leaves().size());
  for (std::size_t i = 0; i < before.leaves().size(); ++i) {
    const std::string path = join_path(before.leaves()[i].path);
    const Array then = before.read(before.leaves()[i]);
    const Array now = after.read(after.leaves()[i]);
    EXPECT_EQ(std::ranges::equal(then.bytes(), now.bytes()), path.find("lora") == path.npos)
        << path;
  }
}

TEST_F(Adapting, EachStepOfABusyLoopHasTheWholeWeightsOfSomeCountOfSamples) {
  constexpr std::uint64_t count = 30;
  Adapter patient(student_, options_);
  std::vector<Floats> expected{estimate(patient.runner())};
  for (std::uint64_t i = 0; i < count; ++i) {
    ASSERT_EQ(patient.offer(image(i), measured), Status::ok);
    patient.wait();
    patient.take_weights();
    expected.push_back(estimate(patient.runner()));
  }

  AdapterOptions options = options_;
  options.queue_size = 3;
  Adapter busy(student_, options);
  const test::ScratchFolder folder;
  const std::jthread saver([&] { busy.wait(), busy.save(folder.path() / "meanwhile"); });
  for (std::uint64_t offered = 0; busy.progress().samples < count; std::this_thread::yield()) {
    if (offered < count && busy.offer(image(offered), measured) == Status::ok) ++offered;
    busy.take_weights();
    ASSERT_EQ(estimate(busy.runner()), expected[busy.progress().samples]);
  }
}

TEST_F(Adapting, BadSamplesAreRefused) {
  Adapter adapter(student_, options_);
  EXPECT_EQ(adapter.offer(Floats(63), measured), Status::wrong_size);
  EXPECT_EQ(adapter.offer(image(0), Floats(3)), Status::wrong_size);
  EXPECT_EQ(adapter.offer(Floats(64, NAN), measured), Status::non_finite_input);
  EXPECT_EQ(adapter.offer(image(0), Floats{0, INFINITY}), Status::non_finite_input);
  adapter.wait();
  EXPECT_FALSE(adapter.take_weights());
}

TEST_F(Adapting, AFailureOfTheLearningThreadIsToldAndTheRunnerGoesOn) {
  Adapter adapter(student_, options_);
  ASSERT_EQ(adapter.offer(image(0), Floats{0, 1e30F}), Status::ok);
  EXPECT_TRUE(fails_with([&] { adapter.wait(); }, {"diverged", "units"}));
  EXPECT_EQ(adapter.offer(image(0), measured), Status::learning_failed);
  EXPECT_FALSE(adapter.take_weights());
  EXPECT_EQ(estimate(adapter.runner()), estimate(student_));
}

TEST_F(Adapting, WhatCannotAdaptIsRefusedAtOnce) {
  PolicyOptions act = quiet;
  act.entry = "act";
  EXPECT_TRUE(fails_with([&] { Adapter(student_, {.policy = act}); }, {"'act'", "use relay"}));
  EXPECT_TRUE(fails_with([&] { Adapter(student_, {.batch_size = 0}); }, {"batch_size is 0"}));
  const test::TreeFile other = test::TreeFile::of_family("mlp_ppo");
  EXPECT_TRUE(fails_with([&] { Adapter(other.save(), {.policy = act}); }, {"no student"}));
}

}  // namespace
}  // namespace motoric
