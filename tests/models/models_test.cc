// How families meet trees that do not fit them. Their arithmetic is compared with Flax in
// tests/python.

#include <algorithm>
#include <cmath>

#include "control/compiled_policy.h"
#include "support/tree_file.h"

namespace motoric {
namespace {

using test::TreeFile;
using Names = std::vector<std::string>;

Policy open(const TreeFile& tree, PolicyOptions options = {}) {
  if (!options.on_note) options.on_note = [](std::string_view) {};
  return Policy::open(tree.save(), options);
}

testing::AssertionResult is_refused(const TreeFile& tree,
                                    std::initializer_list<std::string_view> phrases,
                                    const PolicyOptions& options = {}) {
  return test::fails_with([&] { open(tree, options); }, phrases);
}

std::string notes_of(const TreeFile& tree, PolicyOptions options = {}) {
  std::string notes;
  options.on_note = [&](std::string_view note) { notes += note; };
  open(tree, options);
  return notes;
}

Names steps_of(const Policy& policy) {
  return CompiledPolicy::of(policy).executable.program.step_names();
}

TEST(Families, EachIsRecognisedFromItsTree) {
  for (const char* family : {"brax_ppo", "mlp_ppo", "residual_ppo", "recurrent_ppo"}) {
    const Policy policy = open(TreeFile::of_family(family));
    EXPECT_EQ(policy.family(), family);
    EXPECT_EQ(policy.entry(), "act");
    EXPECT_EQ(policy.observation_size(), 7);
    EXPECT_EQ(policy.action_size(), 3);
    EXPECT_EQ(open(TreeFile::of_family(family), {"value"}).action_size(), 1);
  }
}

TEST(Families, CompileToOneStepALayer) {
  EXPECT_EQ(steps_of(open(TreeFile::of_family("brax_ppo"))),
            (Names{"subtract+divide", "matmul+bias+silu", "matmul+bias+silu", "matmul+bias",
                   "softplus+add+multiply+add+tanh"}));
}

TEST(Families, TheStudentEncodesOnceAndOnlyItsFlowIsInTheLoop) {
  const Policy policy = open(TreeFile::of_family("distill"), {"act", {{"steps", "10"}}});
  const auto& loop = CompiledPolicy::of(policy).executable.program.steps.back();
  ASSERT_EQ(loop.name, "scan");
  EXPECT_EQ(loop.body->step_names(),
            (Names{"add", "take", "pad", "convolve+bias+addend+gelu", "pad", "convolve+bias+gelu",
                   "pad", "convolve+bias+addend"}));
}

TEST(Families, BatchNormsLeaveNoStep) {
  const Names steps = steps_of(
      open(TreeFile::of_family("manipulation"), {"encode", test::small_settings("manipulation")}));
  const auto first = std::ranges::find(steps, "convolve+bias+relu");
  ASSERT_GE(steps.end() - first, 4);
  EXPECT_EQ(Names(first, first + 4),
            (Names{"convolve+bias+relu", "max_pool", "winograd convolve+bias+relu",
                   "winograd convolve+bias+addend+relu"}));
}

TEST(Families, AMissingMisshapenOrUnexplainedWeightIsNamed) {
  const TreeFile tree = TreeFile::of_family("residual_ppo");
  const auto without = [&](const std::string& path) { return TreeFile(tree).remove(path); };
  EXPECT_TRUE(is_refused(without("params/actor/block0_layer1_ln/bias"),
                         {"block0_layer1_ln/bias is missing"}));
  EXPECT_TRUE(is_refused(without("params/actor/block0_proj"), {"block0_proj/kernel is missing"}));
  EXPECT_TRUE(is_refused(without("params/actor/output"), {"output/kernel is missing"}));
  EXPECT_TRUE(is_refused(without("run_stats"), {"RunningMeanStd_0/mean is missing"}));
  EXPECT_TRUE(is_refused(TreeFile(tree).add("params/actor/output/bias", {4}), {"[4]", "[3]"}));
  EXPECT_TRUE(
      is_refused(TreeFile(tree).add("params/actor/lora", {4}), {"no place for params/actor/lora"}));
  EXPECT_TRUE(is_refused(TreeFile(tree).add("params/actor/output/kernel", {2, 9, 3}), {"n_seeds"}));
  EXPECT_TRUE(is_refused(TreeFile::of_family("brax_ppo").remove("1/params/hidden_1"),
                         {"hidden_1/kernel is missing"}));
}

TEST(Families, WeightsThatCannotGiveAnActionAreRefused) {
  EXPECT_TRUE(is_refused(TreeFile::of_family("mlp_ppo").add("params/log_std", {3}, NAN, NAN),
                         {"log_std holds nan at [0]"}));
  EXPECT_TRUE(
      is_refused(TreeFile::of_family("mlp_ppo").add("run_stats/RunningMeanStd_0/var", {7}, -1, -1),
                 {"var holds -1"}));
  EXPECT_TRUE(
      is_refused(TreeFile::of_family("brax_ppo").add("0/std", {7}, 0, 0), {"0/std holds 0"}));
}

TEST(Families, ActingReadsNeitherTheCriticNorTheOptimiser) {
  TreeFile tree = TreeFile::of_family("mlp_ppo");
  tree.add("params/critic/Dense_0/bias", {1}, NAN, NAN).add("opt_state/0/mu", {5}, NAN, NAN);
  EXPECT_EQ(open(tree).entry(), "act");
  EXPECT_TRUE(is_refused(tree, {"critic/Dense_0/bias"}, {"value"}));
}

TEST(Families, RelatedNetworksAreRefusedByName) {
  EXPECT_TRUE(is_refused(TreeFile::of_family("brax_ppo").add_dense("1/params/CNN_0/Conv_0", 1, 1),
                         {"vision"}));
  EXPECT_TRUE(is_refused(TreeFile::of_family("mlp_ppo").add_dense("params/actor_moe_layer_0", 1, 1),
                         {"mixture of experts"}));
  EXPECT_TRUE(
      is_refused(TreeFile().add_dense("params/Dense_0", 1, 1), {"no known family", "brax_ppo"}));
}

TEST(Families, AnEntryThatLacksSomethingLeavesTheOthersAlone) {
  const TreeFile pair = TreeFile::of_family("brax_ppo").remove("2/");
  EXPECT_EQ(open(pair).entry(), "act");
  EXPECT_TRUE(is_refused(pair, {"no critic"}, {"value"}));
  EXPECT_TRUE(is_refused(pair, {"did you mean 'value'"}, {"values"}));

  const TreeFile grouped = TreeFile::of_family("mlp_ppo").add_dense("params/critic/Dense_0", 4, 1);
  EXPECT_EQ(open(grouped).entry(), "act");
  EXPECT_TRUE(is_refused(grouped, {"4 of the 7", "--set critic_obs_ind="}, {"value"}));
  EXPECT_TRUE(is_refused(grouped, {"picks 3", "4 rows"}, {"value", {{"critic_obs_ind", "0:3"}}}));
  EXPECT_TRUE(
      is_refused(grouped, {"'5:8' is not a range"}, {"value", {{"critic_obs_ind", "0:1,5:8"}}}));
  EXPECT_EQ(open(grouped, {"value", {{"critic_obs_ind", "5:7, 0:2"}}}).observation_size(), 7);
}

TEST(Families, AnImageSizeOtherThanTheBuffersIsAnnounced) {
  const TreeFile tree = TreeFile::of_family("distill").add("buffer/vision_obs", {1, 8, 8, 1});
  EXPECT_NE(notes_of(tree, {"", {{"image_size", "4x16"}}}).find("trained on 8x8"),
            std::string::npos);
  EXPECT_TRUE(is_refused(tree, {"3x2 patches", "images of 8x8"}, {"", {{"image_size", "12x8"}}}));
}

TEST(Families, SettingsThatCannotWorkAreRefused) {
  const auto planner_with = [](const std::string& name, const std::string& value) {
    PolicyOptions options{"", test::small_settings("world_model")};
    options.settings[name] = value;
    return options;
  };
  const TreeFile planner = TreeFile::of_family("world_model");
  EXPECT_TRUE(is_refused(planner, {"min_std", "init_std"}, planner_with("min_std", "50")));
  EXPECT_TRUE(is_refused(planner, {"momentum", "never change"}, planner_with("momentum", "1")));
  EXPECT_TRUE(
      is_refused(planner, {"precision", "choose from float32"}, planner_with("precision", "fp4")));
}

TEST(Families, GuessesAreAnnouncedUntilTheUserConfirmsThem) {
  const TreeFile tree = TreeFile::of_family("residual_ppo");
  EXPECT_NE(notes_of(tree).find("silu is assumed"), std::string::npos);
  const PolicyOptions confirmed{"", {{"activation", "SiLU"}, {"layernorm_eps", "1E-5"}}};
  EXPECT_EQ(notes_of(tree, confirmed), "");
  EXPECT_NE(
      notes_of(TreeFile::of_family("brax_ppo"), {"", {{"mean_clip_scale", "2"}}}).find("no effect"),
      std::string::npos);
  EXPECT_NE(notes_of(TreeFile(tree).remove("params/actor/block0_layer1_ln"), confirmed)
                .find("runs with no norm"),
            std::string::npos);
}

}  // namespace
}  // namespace motoric
