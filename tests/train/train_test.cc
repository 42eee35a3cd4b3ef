#include "train/train.h"

#include "core/file.h"
#include "support/support.h"

namespace motoric::train {
namespace {

/// A few small updates on the cart-pole, in two parts. Gives the text of metrics.csv.
std::string train_and_resume(const std::string& recipe, Overrides overrides, std::size_t threads) {
  const test::ScratchFolder folder;
  overrides.insert({{"num_envs", "8"}, {"num_minibatches", "2"}, {"episode_steps", "12"}});
  for (const std::uint64_t updates : {1, 2}) {
    overrides["updates"] = std::to_string(updates);
    const std::optional<Result> result =
        train({.recipe = test::source_path("examples/cartpole/" + recipe),
               .out = folder.path(),
               .overrides = overrides,
               .threads = threads});
    EXPECT_TRUE(result && result->update == updates);
  }
  return read_text_file(folder.path() / "metrics.csv", 1 << 20);
}

TEST(Train, BraxGivesTheSameMetricsOnAnyThreads) {
  const Overrides small{{"batch_size", "4"}, {"unroll_length", "8"}};
  EXPECT_EQ(train_and_resume("train_brax.yaml", small, 1),
            train_and_resume("train_brax.yaml", small, 3));
}

TEST(Train, RecurrentMuonGivesTheSameMetricsOnAnyThreads) {
  const Overrides small{{"family", "recurrent_ppo"},
                        {"optimizer_type", "muon"},
                        {"anneal_lr", "false"},
                        {"num_steps", "8"},
                        {"update_epochs", "1"}};
  EXPECT_EQ(train_and_resume("train.yaml", small, 1), train_and_resume("train.yaml", small, 3));
}

}  // namespace
}  // namespace motoric::train
