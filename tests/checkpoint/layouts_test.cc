#include <algorithm>
#include <future>

#include "checkpoint/orbax/side_files.h"
#include "checkpoint/orbax/tree_metadata.h"
#include "core/text.h"
#include "fixtures.h"
#include "forge.h"

namespace motoric::test {
namespace {

using Layouts = CheckpointTest;
using Names = std::vector<std::string>;

/// An entry of _METADATA. A key that starts with # is an index.
std::string entry(const Names& keys, std::string_view type = "None", bool skip = false) {
  Names fields;
  for (const std::string& key : keys) {
    const bool is_index = key.starts_with('#');
    fields.push_back(fmt::format(R"({{"key": "{}", "key_type": {}}})", key.substr(is_index ? 1 : 0),
                                 is_index ? 1 : 2));
  }
  return fmt::format(
      R"("{}": {{"key_metadata": [{}], "value_metadata": {{"value_type": "{}", "skip_deserialize": {}}}}})",
      join(keys), join(fields), type, skip);
}

std::string metadata(const Names& entries) {
  return R"({"custom_metadata": {"loss": NaN}, "tree_metadata": {)" + join(entries) + "}}";
}

Names decoded_paths(const Names& entries) {
  Names paths;
  for (const auto& found : orbax::decode_tree_metadata(metadata(entries), "text").entries) {
    paths.push_back(join_path(found.path));
  }
  return paths;
}

TEST_F(Layouts, EveryStoreGivesTheSameTree) {
  for (const char* name : {"ocdbt", "directories", "zarr3", "flax.msgpack"}) {
    EXPECT_TRUE(loads_policy(fixture(name)));
    EXPECT_EQ(notes, "");
    const Checkpoint checkpoint = open(fixture(name));
    EXPECT_EQ(leaf_at(checkpoint, "params/kernel").shape, (Shape{24, 20}));
    EXPECT_EQ(leaf_at(checkpoint, "step").kind, LeafKind::scalar);
  }
}

TEST_F(Layouts, ShardsOfAMeshAreJoined) {
  for (const char* name : {"sharded_zarr2", "sharded_zarr3"}) {
    const Checkpoint checkpoint = open(fixture(name));
    EXPECT_EQ(leaf_at(checkpoint, "grid").shape, (Shape{4, 6}));
    EXPECT_EQ(floats_of(checkpoint.read(leaf_at(checkpoint, "grid"))), scrambled(24));
  }
}

TEST_F(Layouts, EveryDtypeKeepsItsNameAndValues) {
  const Checkpoint checkpoint = open(fixture("dtypes"));
  ASSERT_EQ(checkpoint.leaves().size(), static_cast<std::size_t>(DType::complex128) + 1);
  for (const Leaf& leaf : checkpoint.leaves()) {
    EXPECT_EQ(dtype_name(leaf.dtype), join_path(leaf.path));
    const Array array = checkpoint.read(leaf);
    EXPECT_EQ(decode_element(leaf.dtype, array.bytes().data()), 0);
    EXPECT_EQ(decode_element(leaf.dtype, &array.bytes()[2 * item_size(leaf.dtype)]), 1);
  }
}

TEST_F(Layouts, ADeepTreeUnderNumberedManifestsEqualsAFlatOne) {
  EXPECT_EQ(load(fixture("deep_tree")), load(fixture("dtypes")));
}

TEST_F(Layouts, StringsEmptyNodesAndTypedKeysAreKept) {
  const Checkpoint checkpoint = open(fixture("nodes"));
  EXPECT_EQ(leaf_at(checkpoint, "empty/dict").kind, LeafKind::empty_dict);
  EXPECT_EQ(leaf_at(checkpoint, "empty/list").kind, LeafKind::empty_list);
  EXPECT_EQ(leaf_at(checkpoint, "empty/none").kind, LeafKind::none);
  EXPECT_EQ(leaf_at(checkpoint, "empty/tuple").kind, LeafKind::empty_tuple);
  EXPECT_EQ(leaf_at(checkpoint, "text/env/id").text, "gö2\n");
  EXPECT_EQ(leaf_at(checkpoint, "key").prng_impl, "threefry2x32");
  EXPECT_EQ(floats_of(checkpoint.read(leaf_at(checkpoint, "key"))), (std::vector<float>{0, 3}));
  EXPECT_EQ(leaf_at(checkpoint, "list/10").path, (Path{{"list"}, {"10", true}}));
  EXPECT_EQ(leaf_at(checkpoint, "mlp/~/linear/w.x").path, (Path{{"mlp/~/linear"}, {"w.x"}}));
  EXPECT_TRUE(fails_with([&] { checkpoint.read(leaf_at(checkpoint, "empty/none")); },
                         {"no array 'empty/none'"}));
}

TEST_F(Layouts, ThreadsShareACheckpoint) {
  const Checkpoint checkpoint = open(fixture("ocdbt"));
  const Leaf kernel = leaf_at(checkpoint, "params/kernel");
  const auto read = [&] { return floats_of(checkpoint.read(kernel)); };
  auto other = std::async(std::launch::async, read);
  EXPECT_EQ(read(), scrambled(480));
  EXPECT_EQ(other.get(), scrambled(480));
}

TEST_F(Layouts, PlaceholdersInOldMsgpackLeadToEitherStore) {
  const std::string placeholder = packed_string("PLACEHOLDER://ignored");
  const std::string tree = packed_map(
      {{"params", packed_map({{"bias", placeholder}, {"kernel", placeholder}})}, {"step", "\7"}});
  for (const char* name : {"ocdbt", "directories"}) {
    const fs::path folder = copy(name, name);
    fs::remove(folder / "_METADATA");
    overwrite(folder / "checkpoint", tree);
    EXPECT_TRUE(loads_policy(folder));
    EXPECT_TRUE(loads_policy(folder / "checkpoint"));
  }
}

TEST_F(Layouts, SkippedLeavesComeFromTheMsgpackFile) {
  const fs::path folder = copy("directories");
  fs::remove_all(folder / "step");
  overwrite(folder / "_METADATA",
            metadata({entry({"params", "bias"}, "jax.Array"),
                      entry({"params", "kernel"}, "jax.Array"), entry({"step"}, "scalar", true)}));
  EXPECT_TRUE(is_refused(folder, {"copy/checkpoint: is absent"}));
  overwrite(folder / "checkpoint", packed_map({{"other", "\7"}}));
  EXPECT_TRUE(is_refused(folder, {"copy/checkpoint: lacks the leaf 'step'"}));
  overwrite(folder / "checkpoint", packed_map({{"step", "\7"}}));
  EXPECT_TRUE(loads_policy(folder));
}

TEST_F(Layouts, ANameWithASlashMayLeadToADatabaseOfItsOwn) {
  copy("ocdbt", "old/a");
  scratch.write("old/checkpoint", packed_map({{"a/step", packed_string("PLACEHOLDER://")}}));
  EXPECT_EQ(load(at("old")).at("a/step"), bytes_of<std::int64_t>(7));
}

TEST_F(Layouts, ACustomTypeIsAnArrayIfOneHasItsName) {
  const fs::path folder = copy("ocdbt");
  overwrite(folder / "_METADATA", metadata({entry({"step"}, "Mine"), entry({"other"}, "Mine")}));
  const Checkpoint checkpoint = open(folder);
  EXPECT_TRUE(leaf_at(checkpoint, "step").is_array());
  EXPECT_TRUE(fails_with([&] { checkpoint.read(leaf_at(checkpoint, "other")); }, {"'Mine'"}));
}

TEST_F(Layouts, LeavesThatShareANameAreBothUnreadable) {
  const fs::path folder = copy("ocdbt");
  overwrite(folder / "_METADATA", metadata({entry({"params", "bias"}, "jax.Array"),
                                            entry({"params.bias"}, "jax.Array")}));
  const Checkpoint checkpoint = open(folder);
  EXPECT_EQ(std::ranges::count(checkpoint.leaves(), LeafKind::unreadable, &Leaf::kind), 2);
}

TEST(TreeMetadata, DictsKeepTheirOrderAndSequencesTakeThatOfTheirIndices) {
  EXPECT_EQ(decoded_paths({entry({"z", "#1"}), entry({"a"}), entry({"z", "#0", "y"}),
                           entry({"z", "#0", "b"})}),
            (Names{"z/0/y", "z/0/b", "z/1", "a"}));
}

TEST(TreeMetadata, AnEntryAboveAnotherIsDropped) {
  EXPECT_EQ(decoded_paths({entry({"a"}), entry({"a", "b"})}), Names{"a/b"});
}

TEST(TreeMetadata, ATreeMayBeEmptyOrALoneArray) {
  EXPECT_EQ(decoded_paths({}), Names{});
  EXPECT_EQ(decoded_paths({entry({}, "jax.Array")}), Names{""});
}

TEST(TreeMetadata, ImpossibleTreesAreRefused) {
  const auto is_refused = [](const Names& entries, std::string_view phrase) {
    return fails_with([&] { decoded_paths(entries); }, {phrase});
  };
  EXPECT_TRUE(is_refused({entry({"#0"}), entry({"#2"})}, "lacks its entry 1"));
  EXPECT_TRUE(is_refused({entry({"#0"}), entry({"a"})}, "both a dict and a sequence"));
  EXPECT_TRUE(is_refused({entry({"a"}), entry({"b"}), entry({"a"})}, "'a' twice"));
  EXPECT_TRUE(is_refused({R"("a": {})"}, "the entry a lacks"));
  EXPECT_TRUE(is_refused({entry(Names(129, "a"))}, "limit of 128 levels"));
  EXPECT_TRUE(fails_with([] { orbax::decode_tree_metadata("[]", "text"); }, {"tree_metadata"}));
}

TEST(SideFiles, AStringIsUnderItsJsonPointer) {
  EXPECT_EQ(orbax::decode_strings(R"({"a.b": {"c": "x"}, "d/e~": "\ud83e\udd16"})", "text"),
            (orbax::TextByName{{"a.b/c", "x"}, {"d~1e~0", "🤖"}}));
}

}  // namespace
}  // namespace motoric::test
