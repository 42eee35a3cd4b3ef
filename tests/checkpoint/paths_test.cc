#include "fixtures.h"

namespace motoric::test {
namespace {

using Paths = CheckpointTest;

class WorkingFolder {
 public:
  explicit WorkingFolder(const fs::path& folder) { fs::current_path(folder); }
  ~WorkingFolder() {
    std::error_code ignored;
    fs::current_path(before_, ignored);
  }

 private:
  fs::path before_ = fs::current_path();
};

TEST_F(Paths, ARunStepOrItemLeadsToTheSameTree) {
  const fs::path item = copy("ocdbt", "run/checkpoint_5/train_state");
  scratch.write("run/checkpoint_5/config/metadata", "{}");
  scratch.write("run/config.json", "{}");
  for (const char* path : {"run", "run/", "run/checkpoint_5", "run/checkpoint_5/train_state"}) {
    EXPECT_EQ(open(at(path)).location(), item);
  }
}

TEST_F(Paths, AnySpellingOfAPathLoads) {
  const fs::path folder = copy("ocdbt", "a b#%20é/1");
  const WorkingFolder inside(folder);
  for (const char* path : {".", "./", "..", "../1/", "d/..", "../../a b#%20é"}) {
    EXPECT_TRUE(loads_policy(path));
  }
  EXPECT_EQ(open("..").location(), "../1");
}

TEST_F(Paths, TheGreatestFinishedStepIsChosenAndNamed) {
  for (const char* step : {"9", "010", "2", "11.orbax-checkpoint-tmp-4", "12.partial_save"}) {
    copy("ocdbt", fmt::format("run/{}/default", step));
  }
  scratch.write("run/videos_99/film.gif", "GIF89a");
  scratch.write("run/._99", "stray");
  scratch.write("run/metadata/_ROOT_METADATA", "{}");
  EXPECT_EQ(open(at("run")).location(), at("run/010/default"));
  EXPECT_NE(notes.find("010, the newest of 3 steps"), std::string::npos) << notes;
  EXPECT_NE(notes.find("unfinished 11.orbax"), std::string::npos) << notes;
}

TEST_F(Paths, FlaxStepsAreFilesAndMayBeFloats) {
  for (const char* step : {"-0.196", "-1", "tmp"}) {
    copy("flax.msgpack", fmt::format("run/checkpoint_{}", step));
  }
  EXPECT_EQ(open(at("run")).location(), at("run/checkpoint_-0.196"));
}

TEST_F(Paths, AUsualItemIsChosenAndOtherwiseTheUserIsAsked) {
  copy("ocdbt", "1/ema");
  copy("ocdbt", "1/train_state");
  EXPECT_TRUE(is_refused(at("1"), {"several items (ema, train_state)"}));
  for (const char* item : {"1/params", "1/state", "1/pytree", "1/default"}) {
    const fs::path preferred = copy("ocdbt", item);
    EXPECT_EQ(open(at("1")).location(), preferred);
    EXPECT_NE(notes.find(preferred.filename()), std::string::npos);
  }
}

TEST_F(Paths, StepsOfOneNumberAreNotChosenBetween) {
  copy("ocdbt", "run/actor_5");
  copy("ocdbt", "run/critic_5");
  EXPECT_TRUE(is_refused(at("run"), {"actor_5, critic_5"}));
}

TEST_F(Paths, AWrappingFolderIsDescended) {
  copy("ocdbt", "unpacked/run/3");
  copy("ocdbt", "unpacked/__MACOSX/run");
  EXPECT_TRUE(loads_policy(at("unpacked")));
  copy("flax.msgpack", "hub/flax_model.msgpack");
  EXPECT_TRUE(loads_policy(at("hub")));
  EXPECT_TRUE(is_refused(scratch.path(), {"several checkpoints (hub, unpacked)"}));
}

TEST_F(Paths, FromInsideACheckpointTheRightPathIsNamed) {
  const fs::path folder = copy("ocdbt");
  const std::string cure = "give " + fs::canonical(folder).string();
  for (const char* part : {"d", "ocdbt.process_0", "ocdbt.process_0/d", "array_metadatas",
                           "_METADATA", "manifest.ocdbt"}) {
    EXPECT_TRUE(is_refused(folder / part, {"only a part", cure})) << part;
  }
}

TEST_F(Paths, LinkedFilesLoadAndADanglingOneIsNamed) {
  const fs::path folder = copy("ocdbt", "snapshot");
  fs::create_directory(at("blobs"));
  int count = 0;
  for (const fs::path& file : files_under(folder)) {
    const fs::path blob = at("blobs") / std::to_string(count++);
    fs::rename(file, blob);
    fs::create_symlink(blob.lexically_relative(file.parent_path()), file);
  }
  EXPECT_TRUE(loads_policy(folder));
  fs::remove(fs::canonical(folder / "manifest.ocdbt"));
  EXPECT_TRUE(is_refused(folder, {"manifest.ocdbt: is a symbolic link to ../blobs/", "cp -rL"}));
}

TEST_F(Paths, ALoopOfLinksEnds) {
  copy("ocdbt", "run/1");
  fs::create_directory_symlink(".", at("run/2"));
  EXPECT_THROW(open(at("run")), Error);
}

TEST_F(Paths, AnUnfinishedSaveIsRefusedWhenNamed) {
  const fs::path item = copy("ocdbt", "run/5.orbax-checkpoint-tmp/default");
  for (const fs::path& path : {item, item.parent_path(), at("run")}) {
    EXPECT_TRUE(is_refused(path, {"unfinished save"}));
  }
}

TEST_F(Paths, ADamagedNewestStepNamesAnOlderOneAndDoesNotLoadIt) {
  const std::string cure = "give " + copy("ocdbt", "run/1").string();
  const fs::path newest = copy("ocdbt", "run/2");
  const Checkpoint checkpoint = open(at("run"));
  fs::remove_all(newest / "ocdbt.process_0");
  EXPECT_TRUE(fails_with([&] { checkpoint.read(leaf_at(checkpoint, "params/kernel")); }, {cure}));
  EXPECT_TRUE(is_refused(at("run"), {"run/2/ocdbt.process_0", cure}));
  fs::remove_all(newest);
  fs::create_directory(newest);
  EXPECT_TRUE(is_refused(at("run"), {"run/2: is not a checkpoint", cure}));
}

TEST_F(Paths, NoOtherItemStandsInForARuinedOne) {
  copy("ocdbt", "1/ema");
  fs::create_directory(at("1/default"));
  EXPECT_TRUE(is_refused(at("1"), {"1/default: is not a checkpoint"}));
}

TEST_F(Paths, WhatIsNoCheckpointIsSaidToBeNone) {
  EXPECT_TRUE(is_refused("", {"path is empty"}));
  EXPECT_TRUE(is_refused(at("absent"), {"absent: does not exist"}));
  EXPECT_TRUE(is_refused(scratch.path(), {"is not a checkpoint", "it is empty"}));
  scratch.write("checkpoint", "model_checkpoint_path: \"model.ckpt\"\n");
  EXPECT_TRUE(is_refused(scratch.write("notes.txt", "hello"), {"notes.txt: is not a checkpoint"}));
  EXPECT_TRUE(is_refused(scratch.path(), {"is not a checkpoint", "checkpoint, notes.txt"}));
}

TEST_F(Paths, AUrlMustBeDownloaded) {
  for (const char* url : {"gs://bucket/run", "s3://bucket/run", "hf://owner/run"}) {
    EXPECT_TRUE(is_refused(url, {url, "download it first"}));
  }
}

TEST_F(Paths, ArchivesAndPicklesAreNamed) {
  EXPECT_TRUE(is_refused(scratch.write("a/run.zip", "PK\3\4"), {"is an archive", "unpack"}));
  EXPECT_TRUE(is_refused(at("a"), {"the archive run.zip", "unpack"}));
  EXPECT_TRUE(is_refused(scratch.write("run.tar.gz", "\x1f\x8b"), {"is an archive"}));
  EXPECT_TRUE(is_refused(scratch.write("params", "\x80\4\x95"), {"pickle", "save_params"}));
  scratch.write("flat/run\\_METADATA", "{}");
  EXPECT_TRUE(is_refused(at("flat"), {"made on Windows"}));
}

TEST_F(Paths, FlatNamesAreNamedBesideTheTopFilesToo) {
  const fs::path folder = copy("ocdbt");
  for (const fs::path& file : files_under(folder / "d")) {
    fs::rename(file, folder / ("d\\" + file.filename().string()));
  }
  fs::remove(folder / "d");
  EXPECT_TRUE(is_refused(folder, {"made on Windows"}));
}

}  // namespace
}  // namespace motoric::test
