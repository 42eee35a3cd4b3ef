#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "checkpoint/audit/verify.h"
#include "checkpoint/convert/convert.h"
#include "checkpoint/convert/seal.h"
#include "sample.h"

namespace motoric::test {
namespace {

using Names = std::vector<std::string>;

/// A trainer's folder. The parameter names the item with the weights, and is empty as in Brax.
class RunFolder : public CheckpointTest, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    for (const char* name : {"metrics.csv", "curve.svg", ".lock", "events.out.tfevents.17.gpu_7"}) {
      scratch.write(std::string("run/") + name, "");
    }
    save_step(at("run"), "1", contents(), 1);
  }

  static std::string configuration() {
    return GetParam().empty() ? "ppo_network_config.json" : "config/metadata";
  }

  static Contents contents() {
    return {.items = {{GetParam(), sample_tree()}, {std::string(resume_item), sample_tree(1)}},
            .files = {{configuration(), std::string("{}")},
                      {"robot.yaml", std::string("robot"), false},
                      {"scene.xml", std::string("scene"), false}}};
  }

  fs::path weights() const { return at("run/1") / GetParam(); }
};

TEST_P(RunFolder, TheResumeItemOpensOnlyByItsOwnPath) {
  for (const char* path : {"run", "run/1"}) {
    EXPECT_TRUE(fs::equivalent(open(at(path)).location(), weights()));
  }
  EXPECT_NE(describe_all(open(at("run/1/resume"))), describe_all(weights()));
  EXPECT_EQ(notes, "");
}

TEST_P(RunFolder, TheResumeItemNeverStandsInForLostWeights) {
  for (const std::string& name : orbax::list_folder(at("run/1"))) {
    if (name != resume_item) fs::remove_all(at("run/1") / name);
  }
  EXPECT_TRUE(is_refused(at("run"), {"has lost its weights"}));
}

TEST_P(RunFolder, VerifyReadsTheResumeItem) {
  edit(at("run/1/resume/_strings.json"), "caf", "bar");
  const Verification found = verify(at("run"), {});
  ASSERT_EQ(found.trees.size(), 2);
  EXPECT_EQ(found.trees[0].damage, Names{});
  EXPECT_NE(found.trees[1].damage, Names{});
}

TEST_P(RunFolder, AWholeCopyHasTheResumeItemAsItWas) {
  convert({.source = at("run"), .target = at("a"), .cast = DType::bfloat16}, {});
  convert({.source = at("run/1"), .target = at("b")}, {});
  convert({.source = at("run"), .target = at("c"), .step = "2"}, {});
  convert({.source = at("run/1/resume"), .target = at("d")}, {});
  for (const char* path : {"a/1/resume", "b/resume", "c/2/resume", "d"}) {
    EXPECT_EQ(describe_all(at(path)), describe_all(at("run/1/resume"))) << path;
  }
}

TEST_P(RunFolder, ACopyForActingHasTheRobotFileAndSceneAndMayEditThem) {
  for (const auto& [source, target, step] : {std::tuple{at("run"), "a", "a/1"},
                                             {at("run/1"), "b", "b"},
                                             {weights(), "c", "c"},
                                             {at("run"), "d/policy.npz", "d"}}) {
    convert({source, at(target), tree_of}, {});
    EXPECT_FALSE(fs::exists(at(step) / resume_item)) << target;
    EXPECT_EQ(content_of(at(step) / "scene.xml"), "scene") << target;
    edit(at(step) / "robot.yaml", "robot", "other");
    EXPECT_EQ(describe_all(at(target)), describe_all(weights())) << target;
  }
}

TEST_P(RunFolder, SealingEitherTreeSealsBoth) {
  for (const fs::path& path : {at("run"), at("run/1/resume")}) {
    edit(at("run/1") / configuration(), "{", "{ ");
    seal(path, {});
    for (const TreeReport& tree : verify(at("run"), {}).trees) EXPECT_EQ(tree.damage, Names{});
  }
}

TEST_P(RunFolder, TheNextSaveClearsAKilledOneAndKeepsTheRecords) {
  const pid_t child = fork();
  if (child == 0) {
    Contents doomed = contents();
    doomed.items.back().tree.front().open = []() -> ByteStream { _exit(raise(SIGKILL)); };
    save_step(at("run"), "2", std::move(doomed), 1);
    _exit(0);
  }
  waitpid(child, nullptr, 0);
  EXPECT_TRUE(fs::equivalent(open(at("run")).location(), weights()));
  EXPECT_NE(notes.find("unfinished"), std::string::npos);
  save_step(at("run"), "3", contents(), 1);
  EXPECT_EQ(orbax::list_folder(at("run")),
            (Names{"3", "curve.svg", "events.out.tfevents.17.gpu_7", "metrics.csv"}));
  EXPECT_TRUE(fs::exists(at("run/.lock")));
}

TEST_P(RunFolder, AWholeCheckpointMayStillBeCalledResume) {
  save_checkpoint(at("other/resume"), {{{"", sample_tree()}}});
  EXPECT_EQ(open(at("other")).location(), at("other/resume"));
}

INSTANTIATE_TEST_SUITE_P(Layouts, RunFolder, testing::Values("train_state", ""));

}  // namespace
}  // namespace motoric::test
