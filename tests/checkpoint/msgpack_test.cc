#include "checkpoint/msgpack/index.h"
#include "fixtures.h"
#include "forge.h"

namespace motoric::test {
namespace {

using Msgpack = CheckpointTest;

Leaf only_leaf(const std::string& value) {
  return index_msgpack(packed_map({{"x", value}})).at(0).leaf;
}

TEST_F(Msgpack, FlaxsOwnExtensionsAreRead) {
  const Checkpoint checkpoint = open(fixture("flax_nodes.msgpack"));
  EXPECT_EQ(leaf_at(checkpoint, "chunked").shape, (Shape{3, 5}));
  EXPECT_EQ(floats_of(checkpoint.read(leaf_at(checkpoint, "chunked"))), scrambled(15));
  EXPECT_EQ(text_of(checkpoint.read(leaf_at(checkpoint, "complex")).bytes()),
            bytes_of(std::array{1.0, 2.0}));
  EXPECT_EQ(leaf_at(checkpoint, "half").dtype, DType::float16);
  EXPECT_EQ(leaf_at(checkpoint, "name").text, "go2");
}

TEST_F(Msgpack, NumbersBecomeScalars) {
  const fs::path file = scratch.write(
      "tree", packed_map({{"flag", "\xc3"}, {"float", "\xca\x3f\xc1\x01\x01"}, {"int", "\xfe"}}));
  const std::map<std::string, std::string> expected{
      {"flag", "\1"}, {"float", bytes_of(0x1.820202p0)}, {"int", bytes_of<std::int64_t>(-2)}};
  EXPECT_EQ(load(file), expected);
}

TEST_F(Msgpack, ListsTuplesAndIntegerKeysGivePaths) {
  const std::string tuple = packed_extension(4, "\x92\xc0\x81\x07\x80");  // (None, {7: {}})
  const Checkpoint checkpoint = open(scratch.write("tree", "\x92\x90" + tuple));
  EXPECT_EQ(paths_of(checkpoint), (std::vector<std::string>{"0", "1/0", "1/1/7"}));
  EXPECT_EQ(leaf_at(checkpoint, "0").kind, LeafKind::empty_list);
  EXPECT_EQ(leaf_at(checkpoint, "1/1/7").path, (Path{{"1", true}, {"1", true}, {"7"}}));
}

TEST_F(Msgpack, AnArrayMayHaveNoElements) {
  const std::string tree = packed_map({{"x", packed_array({0, 3}, "float32", "")}});
  EXPECT_EQ(load(scratch.write("tree", tree)).at("x"), "");
}

TEST_F(Msgpack, TheIndexPointsIntoTheFileAndCopiesNoElements) {
  const std::string file = packed_map({{"x", packed_array({3}, "uint8", "abc")}});
  EXPECT_EQ(static_cast<const void*>(index_msgpack(file).at(0).parts.at(0).data()),
            file.data() + file.size() - 3);
}

TEST_F(Msgpack, AnUnsupportedLeafSaysWhy) {
  const std::initializer_list<std::pair<std::string, std::string_view>> cases{
      {packed_array({1}, "uint4", "x"), "'uint4'"},
      {packed_extension(9, "x"), "extension type 9"},
      {packed_string("//GDAPlaceholder:x"), "GDA"}};
  for (const auto& [value, phrase] : cases) {
    EXPECT_EQ(only_leaf(value).kind, LeafKind::unreadable);
    EXPECT_NE(only_leaf(value).text.find(phrase), std::string::npos);
  }
}

TEST_F(Msgpack, T5xIsRefusedByName) {
  const std::string tree = packed_map({{"version", "\3"}, {"optimizer", "\x80"}});
  EXPECT_TRUE(is_refused(scratch.write("checkpoint", tree), {"T5X"}));
}

TEST_F(Msgpack, ImpossibleBytesAreRefused) {
  const auto is_malformed = [](const std::string& value, std::string_view phrase) {
    return fails_with([&] { only_leaf(value); }, {phrase});
  };
  EXPECT_TRUE(is_malformed("\xdd\xff\xff\xff\xff", "cut short"));
  EXPECT_TRUE(is_malformed("\xc9\xff\xff\xff\xff\1", "cut short"));
  EXPECT_TRUE(is_malformed("\xc1", "not valid msgpack"));
  EXPECT_TRUE(is_malformed("\1\2", "1 bytes follow"));
  EXPECT_TRUE(is_malformed(packed_array({2}, "float32", "abcd"), "has 4 bytes, but float32 [2]"));
  EXPECT_TRUE(is_malformed(packed_map({{"a", "\1"}, {"a", "\2"}}), "'a' twice"));
  EXPECT_TRUE(is_malformed(std::string(100'000, '\x91'), "limit of 128 levels"));
  std::string nested = "\1";
  for (int level = 0; level < 200; ++level) nested = packed_extension(4, nested.insert(0, "\x91"));
  EXPECT_TRUE(is_malformed(nested, "limit of 128 levels"));
}

}  // namespace
}  // namespace motoric::test
