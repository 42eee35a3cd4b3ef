#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "checkpoint/audit/verify.h"
#include "checkpoint/convert/cast.h"
#include "checkpoint/convert/convert.h"
#include "checkpoint/convert/seal.h"
#include "checkpoint/convert/selection.h"
#include "checkpoint/integrity/digests.h"
#include "checkpoint/io/draft.h"
#include "checkpoint/orbax/folder.h"
#include "core/progress.h"
#include "core/random.h"
#include "core/text.h"
#include "forge.h"
#include "sample.h"

namespace motoric::test {
namespace {

using Names = std::vector<std::string>;

class Writer : public CheckpointTest {
 protected:
  fs::path save(OutputTree tree, std::string_view name = "tree") const {
    if (format_of(name) == Format::orbax) {
      save_checkpoint(at(name), {{{"", std::move(tree)}}});
    } else {
      save_file(at(name), std::move(tree));
    }
    return at(name);
  }

  fs::path step() const {
    save_checkpoint(at("step"), sample_step());
    return at("step");
  }

  /// Flips `count` bits in turn, equally over the files. Each must give an error or change nothing.
  /// Returns how many gave an error.
  static std::size_t flip_bits(const fs::path& folder, std::size_t count,
                               const std::function<Names()>& load_all) {
    const Names whole = load_all();
    const std::vector<fs::path> files = files_under(folder);
    Random random(1);
    std::size_t refused = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const fs::path& file = files[i % files.size()];
      const std::string original = content_of(file);
      std::string flipped = original;
      const std::size_t bit = random.bits() % (8 * original.size());
      flipped[bit / 8] = static_cast<char>(flipped[bit / 8] ^ (1U << bit % 8));
      overwrite(file, flipped);
      try {
        EXPECT_EQ(load_all(), whole) << file << ", bit " << bit;
      } catch (const Error&) {
        ++refused;
      }
      overwrite(file, original);
    }
    return refused;
  }
};

Names names_of(const OutputTree& tree) {
  Names names;
  for (const OutputLeaf& entry : tree) {
    names.push_back(join_path(entry.leaf.path) +
                    (entry.leaf.kind == LeafKind::none ? "=None" : ""));
  }
  return names;
}

OutputLeaf floats_at(Path path, const std::vector<float>& values = {1}) {
  return OutputLeaf::of(std::move(path), Array::from_floats({values.size()}, values));
}

TEST_F(Writer, EveryFixtureIsCopiedWithItsOrderTypesAndValues) {
  for (const char* name : {"ocdbt", "directories", "zarr3", "dtypes", "nodes", "sharded_zarr2",
                           "sharded_zarr3", "deep_tree", "flax.msgpack"}) {
    const fs::path copy = save(tree_of(open(fixture(name))), std::string(name) + "_copy");
    EXPECT_EQ(describe_all(copy), describe_all(fixture(name))) << name;
  }
}

TEST_F(Writer, ReadingAllAtOnceGivesEachArrayInItsPlace) {
  const Checkpoint checkpoint = open(save(sample_tree()));
  const std::vector<Array> arrays = checkpoint.read_all();
  for (std::size_t i = 0; i < checkpoint.leaves().size(); ++i) {
    const Leaf& leaf = checkpoint.leaves()[i];
    const Array expected = leaf.is_array() ? checkpoint.read(leaf) : Array();
    EXPECT_TRUE(std::ranges::equal(arrays.at(i).bytes(), expected.bytes())) << i;
  }
}

TEST_F(Writer, LeavesAreGroupedAsTheyFirstAppearAndSequencesAreOrdered) {
  EXPECT_EQ(paths_of(open(save(sample_tree()))),
            (Names{"params/kernel", "params/bias", "opt/0", "opt/1/mu", "opt/2", "step", "nothing",
                   "empty/dict", "empty/list", "name", "key"}));
}

TEST_F(Writer, FlatFilesKeepAllThatOrbaxKeeps) {
  const Names expected = describe_all(save(sample_tree()));
  EXPECT_EQ(describe_all(save(sample_tree(), "a.safetensors")), expected);
  EXPECT_EQ(describe_all(save(sample_tree(), "a.NPZ")), expected);
  EXPECT_EQ(load(save(sample_tree(), "a.msgpack")), load(at("tree")));
}

TEST_F(Writer, ATreeWithNoArraysIsSaved) {
  for (const char* name : {"tree", "a.safetensors", "a.npz", "a.msgpack"}) {
    EXPECT_EQ(paths_of(open(save({{{path_of("a"), LeafKind::none}}}, name))), Names{"a"}) << name;
  }
}

TEST_F(Writer, WhatAFormatWouldConfuseIsRefusedAndLeavesNothing) {
  const auto refuses = [&](const OutputTree& tree, const char* name, std::string_view phrase) {
    EXPECT_TRUE(fails_with([&] { save(tree, name); }, {name, phrase}));
    EXPECT_TRUE(fs::is_empty(scratch.path()));
  };
  refuses({floats_at(path_of("a.b")), floats_at(path_of("a/b"))}, "tree", "one name 'a.b'");
  refuses({floats_at({{"a/b"}}), floats_at(path_of("a/b"))}, "a.npz", "share the name 'a/b'");
  refuses({floats_at(path_of("a")), floats_at(path_of("a/b"))}, "tree", "leads on to others");
  refuses({floats_at(path_of("a/#1"))}, "tree", "lacks its entry 0");
  refuses({floats_at(path_of("\xff"))}, "tree", "not UTF-8");
  refuses({{{path_of("a~b"), LeafKind::string}}}, "tree", "string under the name");
  refuses({OutputLeaf::of(path_of("a"), Array(DType::bfloat16, {0}))}, "a.npz", "--cast float32");
  refuses({OutputLeaf::of(path_of("a"), Array(DType::int4, {0}))}, "a.safetensors", "no type int4");
}

TEST_F(Writer, NothingIsOverwrittenUnaskedAndOnlyACheckpointEver) {
  const Names old = describe_all(step());
  EXPECT_TRUE(fails_with([&] { save_checkpoint(at("step"), sample_step(1)); }, {"--force"}));
  EXPECT_EQ(describe_all(at("step")), old);
  save_checkpoint(at("step"), sample_step(1), {.overwrite = true});
  EXPECT_NE(describe_all(at("step")), old);

  scratch.write("home/thesis.tex", "text");
  EXPECT_TRUE(fails_with([&] { save_checkpoint(at("home"), sample_step(), {.overwrite = true}); },
                         {"thesis.tex"}));
  scratch.write("a.npz", "text");
  EXPECT_TRUE(fails_with([&] { save(sample_tree(), "a.npz"); }, {"--force"}));
}

TEST_F(Writer, ReplacingACheckpointDeletesNoOtherStepAndNoFolderOfTheUsers) {
  const auto replace = [&](const char* name) {
    convert({.source = at(name), .target = at(name), .overwrite = true}, {});
  };
  save_step(at("unpacked/run"), "2", sample_step());
  EXPECT_NO_THROW(replace("unpacked"));
  save_step(at("unpacked/run"), "1", sample_step());
  EXPECT_TRUE(fails_with([&] { replace("unpacked"); }, {"would delete run/1"}));

  for (const char* name : {"ocdbt", "directories", "zarr3", "nodes", "deep_tree"}) {
    copy(name, name);
    EXPECT_NO_THROW(replace(name)) << name;
  }
  scratch.write("ocdbt/videos/walk.gif", "GIF89a");
  EXPECT_TRUE(fails_with([&] { replace("ocdbt"); }, {"would delete videos"}));
  save(sample_tree(), "zarr3/best");
  EXPECT_TRUE(fails_with([&] { replace("zarr3"); }, {"would delete best"}));
}

TEST_F(Writer, NothingSeemsSavedThatCouldNotBeFound) {
  for (const char* name : {"store://bucket/run", "store://bucket/a.npz"}) {
    EXPECT_TRUE(fails_with([&] { save(sample_tree(), name); }, {"is a URL", "upload"}));
  }
  EXPECT_TRUE(fs::is_empty(scratch.path()));
  save_step(at("run"), "7", sample_step());
  EXPECT_TRUE(fails_with([&] { save_step(at("run"), "007", sample_step()); }, {"already, as 7"}));
  convert({at("run"), at("a.safetensor")}, [&](std::string_view note) { notes += note; });
  EXPECT_NE(notes.find("is an Orbax folder"), std::string::npos);
}

TEST_F(Writer, ADraftIsClearedOnlyIfNothingIsWritingIt) {
  const Draft ours(at("run/curve.svg"));
  overwrite(ours.path(), "half");
  const auto draft_of_parent = [&](std::string_view start) {
    return scratch.write(fmt::format("run/1.orbax-checkpoint-tmp-{}-5-{}", getppid(), start), "");
  };
  const fs::path of_unknown_age = draft_of_parent("0");
  const fs::path of_earlier_holder = draft_of_parent("999999999999");
  save_step(at("run"), "2", sample_step());
  EXPECT_TRUE(fs::exists(ours.path()));
  EXPECT_TRUE(fs::exists(of_unknown_age));
  EXPECT_FALSE(fs::exists(of_earlier_holder));
}

TEST_F(Writer, AnItemThatStandsInForALostOneIsAnnounced) {
  fs::remove_all(step() / "state");
  EXPECT_EQ(open(at("step")).location(), at("step/ema"));
  EXPECT_NE(notes.find("also saved with state"), std::string::npos) << notes;
}

TEST_F(Writer, ItemsOfEqualRankAreAllSealedAndVerified) {
  for (const char* item : {"step/ema", "step/online"}) copy("ocdbt", item);
  scratch.write("step/_CHECKPOINT_METADATA", "{}");
  EXPECT_EQ(seal(at("step"), {}).size(), 2);
  EXPECT_NE(open(at("step/online")).digests(), nullptr);
  EXPECT_EQ(verify(at("step"), {}).trees.size(), 2);
  EXPECT_TRUE(fails_with([&] { verify(at("step"), {}, true); }, {"several items"}));
}

TEST_F(Writer, VerifyChecksTheArraysOfATreeThatHasLostALeaf) {
  const fs::path tree = copy("directories");
  seal(tree, {});
  fs::remove(tree / "params.bias/.zarray");
  const Names before = verify(tree, {}).trees.front().damage;
  EXPECT_EQ(before.size(), 2);  // the leaf, and the tree's digest
  overwrite(tree / "params.kernel/0.0", zstd(std::string(1920, 'x')));
  const Names after = verify(tree, {}).trees.front().damage;
  ASSERT_EQ(after.size(), 3);
  EXPECT_NE(after.back().find("params/kernel"), std::string::npos);
}

TEST_F(Writer, VerifyGoesOnWithoutTheDigests) {
  fs::remove(save(sample_tree()) / "_DIGESTS");
  const TreeReport report = verify(at("tree"), {}).trees.front();
  EXPECT_EQ(report.damage.size(), 1);
  EXPECT_EQ(report.arrays, 6);
}

TEST_F(Writer, ACheckpointThatAppearsDuringASaveIsKept) {
  for (const char* name : {"tree", "a.safetensors"}) {
    OutputTree tree{floats_at(path_of("late"))};
    tree[0].open = [&, open = tree[0].open] {
      scratch.write(format_of(name) == Format::orbax ? "tree/_METADATA" : name, "theirs");
      return open();
    };
    EXPECT_TRUE(fails_with([&] { save(tree, name); }, {"left as it is"}));
    EXPECT_EQ(content_of(files_under(at(name)).front()), "theirs");
  }
}

TEST_F(Writer, OnlyOlderStepsOfTheSamePrefixAreRemoved) {
  scratch.write("run/ckpt_1/notes.txt", "no checkpoint");
  for (const char* name : {"best_2", "ckpt_8", "ckpt_9", "ckpt_10", "ckpt_3"}) {
    save_step(at("run"), name, {{{"default", {floats_at(path_of("a"))}}}}, 2);
  }
  EXPECT_EQ(orbax::list_folder(at("run")),
            (Names{"best_2", "ckpt_1", "ckpt_3", "ckpt_9", "ckpt_10"}));
}

TEST_F(Writer, NoneOfAThousandFlippedBitsChangesAStepInSilence) {
  Contents contents = sample_step();
  contents.items.pop_back();
  contents.files_beside = {{"model_config.yaml", std::string("width: 64\n")}};
  save_step(at("run"), "1", std::move(contents));
  const std::size_t refused = flip_bits(at("run"), 1000, [&] {
    Names all = describe_all(at("run"));
    all.push_back(content_of(at("run/1/config/metadata")) +
                  content_of(at("run/model_config.yaml")));
    return all;
  });
  EXPECT_GT(refused, 500);  // no load reads the other files
  RecordProperty("refused", static_cast<int>(refused));
}

TEST_F(Writer, NoFlippedBitChangesAFlatFileInSilence) {
  for (const char* name : {"a.safetensors", "a.npz"}) {
    const fs::path file = save(sample_tree(), name);
    EXPECT_GT(flip_bits(file, 300, [&] { return describe_all(file); }), 200) << name;
  }
}

TEST_F(Writer, ArraysAreCheckedWhetherReadOrStreamed) {
  const fs::path file = save({floats_at(path_of("a"), scrambled(100'000))}, "a.safetensors");
  std::string bytes = content_of(file);
  bytes[bytes.size() / 2] ^= 1;
  overwrite(file, bytes);
  EXPECT_TRUE(is_refused(file, {"a.safetensors", "digest", "'a'"}));
  EXPECT_TRUE(fails_with([&] { save(tree_of(open(file)), "b.npz"); }, {"digest", "'a'"}));
  EXPECT_FALSE(fs::exists(at("b.npz")));
}

TEST_F(Writer, AnEditedConfigurationOpensOnceSealed) {
  const Names expected = describe_all(step());
  edit(at("step/config/metadata"), "0", "1");
  EXPECT_TRUE(is_refused(at("step"), {"step/config/metadata", "on purpose", "motoric seal"}));
  EXPECT_EQ(seal(at("step"), {}).size(), 1);
  EXPECT_EQ(describe_all(at("step")), expected);
  EXPECT_NO_THROW(load(at("step/ema")));

  fs::remove(at("step/config/metadata"));
  EXPECT_TRUE(is_refused(at("step"), {"is absent", "motoric seal"}));
  seal(at("step"), {});
  EXPECT_EQ(describe_all(at("step")), expected);
}

TEST_F(Writer, SealingNeverAcceptsAChangedTree) {
  edit(step() / "state/_strings.json", "caf", "bar");
  EXPECT_TRUE(fails_with([&] { seal(at("step"), {}); }, {"its tree does not match"}));
}

TEST_F(Writer, LineEndsAndByteOrderMarksAreNoEdits) {
  step();
  for (const char* name : {"step/config/metadata", "step/state/_DIGESTS"}) {
    std::string text = "\xef\xbb\xbf";
    for (const char c : content_of(at(name))) text += c == '\n' ? "\r\n" : std::string(1, c);
    overwrite(at(name), text);
  }
  EXPECT_NO_THROW(load(at("step")));
}

TEST_F(Writer, LostOrUnknownDigestsNeverTurnCheckingOff) {
  const fs::path file = step() / "state/_DIGESTS";
  const std::string whole = content_of(file);
  const auto with_checksum = [](const std::string& body) {
    return body + fmt::format("end {:016x}\n", integrity::hash_text(body));
  };
  overwrite(file, with_checksum("motoric digests 2\n"));
  EXPECT_TRUE(is_refused(at("step"), {"_DIGESTS", "version 2", "newer"}));
  overwrite(file, with_checksum(whole.substr(0, whole.find("file")) +
                                "file 0000000000000000 \"../../../secret\"\n"));
  EXPECT_TRUE(is_refused(at("step"), {"outside the checkpoint"}));
  for (const std::string& text : {std::string(), whole.substr(0, whole.find("array "))}) {
    overwrite(file, text);
    EXPECT_TRUE(is_refused(at("step"), {"_DIGESTS", "is damaged"}));
  }
  fs::remove(file);
  EXPECT_TRUE(is_refused(at("step"), {"_DIGESTS", "is absent", "motoric seal"}));
  seal(at("step"), {});
  edit(at("step/config/metadata"), "0", "1");
  EXPECT_TRUE(is_refused(at("step"), {"config/metadata"}));
}

TEST_F(Writer, FilesThatNoLoadReadsMayBeAbsentButAreNotCopiedWhenDamaged) {
  fs::remove(step() / "state/_sharding");
  edit(at("step/_CHECKPOINT_METADATA"), "metrics", "metricz");
  EXPECT_NO_THROW(load(at("step")));
  EXPECT_TRUE(fails_with([&] { convert({at("step"), at("copy")}, {}); }, {"_CHECKPOINT_METADATA"}));
}

TEST_F(Writer, TheFirstVersionOfTheDigestsStillOpensAndIsStillWritten) {
  const fs::path stored = source_path("tests/fixtures/digests_v1");
  const Names expected = describe_all(stored / "step");
  for (const char* name : {"tree.safetensors", "tree.npz"}) {
    EXPECT_EQ(describe_all(stored / name), expected);
    convert({stored / "step", at(name)}, {});
    EXPECT_EQ(encode_digests(*open(at(name)).digests()),
              encode_digests(*open(stored / name).digests()));
  }
}

TEST(Selection, KeepsSubtreesAndTheIndicesOfSequences) {
  OutputTree tree = sample_tree();
  arrange(tree);
  EXPECT_EQ(names_of(select_leaves(tree, {"params/", "opt/2"}, {"*/b*"}, "")),
            (Names{"params/kernel", "opt/0=None", "opt/1=None", "opt/2"}));
  EXPECT_EQ(names_of(select_leaves(tree, {"opt"}, {"opt/1"}, "")),
            (Names{"opt/0=None", "opt/1=None", "opt/2"}));
  EXPECT_TRUE(
      fails_with([&] { select_leaves(tree, {"param"}, {}, ""); }, {"did you mean 'params'"}));
  EXPECT_TRUE(fails_with([&] { select_leaves(tree, {}, {"*"}, ""); }, {"no leaf"}));
}

std::vector<float> cast_values(const std::vector<float>& values, DType dtype) {
  OutputTree tree{floats_at(path_of("a"), values)};
  cast_floats(tree, dtype, "source");
  Array array(dtype, {values.size()});
  tree[0].open()(array.bytes());
  return floats_of(std::move(array));
}

TEST(Cast, RoundsToTheNearestWithTiesToEven) {
  for (const DType dtype : {DType::float16, DType::bfloat16}) {
    const auto value_of = [&](std::uint16_t bits) {
      return static_cast<float>(decode_element(dtype, reinterpret_cast<const std::byte*>(&bits)));
    };
    std::vector<float> inputs;
    std::vector<float> expected;
    for (std::uint16_t bits = 0; std::isfinite(value_of(bits + 1)); ++bits) {
      const float low = value_of(bits);
      const float high = value_of(bits + 1);
      const float tie = low + (high - low) / 2;
      inputs.insert(inputs.end(), {-low, std::nextafter(tie, low), tie, std::nextafter(tie, high)});
      expected.insert(expected.end(), {-low, low, bits % 2 == 0 ? low : high, high});
    }
    EXPECT_TRUE(cast_values(inputs, dtype) == expected) << dtype_name(dtype);
    EXPECT_TRUE(std::isnan(cast_values({NAN}, dtype)[0]));
    EXPECT_EQ(cast_values({-INFINITY}, dtype)[0], -INFINITY);
  }
  EXPECT_TRUE(
      fails_with([] { cast_values({65520}, DType::float16); }, {"'a'", "too large", "bfloat16"}));
}

TEST(Progress, ShowsThePartDoneAndTheTimeLeftWithinTheTerminal) {
  EXPECT_EQ(format_progress("saving", 512, 2048, 2, 80),
            "saving [######------------------]  25% of " + format_bytes(2048) + ", 6 s left");
  EXPECT_EQ(format_progress("saving", 0, 0, 0, 10), "saving [##");
}

}  // namespace
}  // namespace motoric::test
