#include "checkpoint/bytes/byte_reader.h"
#include "checkpoint/bytes/crc32c.h"
#include "checkpoint/bytes/faults.h"
#include "checkpoint/ocdbt/database.h"
#include "checkpoint/ocdbt/envelope.h"
#include "checkpoint/ocdbt/manifest.h"
#include "checkpoint/ocdbt/node.h"
#include "fixtures.h"
#include "forge.h"

namespace motoric::test {
namespace {

using namespace ocdbt;

constexpr std::uint64_t largest = ~std::uint64_t{0};

/// An interior node with the one child "ab", which inherits "a".
std::string interior_body(std::uint64_t height, const std::string& table, std::uint64_t length) {
  return varints({height}) + table + varints({1, 2, 1}) + "ab" + varints({0, 0, length, 0, 0, 0});
}

/// A leaf with the one key "b", whose value is in a file.
std::string indirect_body(const std::string& table, std::uint64_t offset, std::uint64_t length) {
  return varints({0}) + table + varints({1, 1}) + "b" + varints({length, 1, 0, offset});
}

class Ocdbt : public CheckpointTest {
 protected:
  /// Returns the node's length.
  std::size_t write_node(std::string_view file, const std::string& body) {
    return fs::file_size(scratch.write(file, envelope(node_magic, body)));
  }
  void write_manifest(const std::string& folder, const std::string& body) {
    scratch.write(folder + "manifest.ocdbt", envelope(manifest_magic, body));
  }
  Database with_root(const std::string& body, std::uint8_t height = 0) {
    write_manifest("", manifest_body(file_table("root"), height, 0, write_node("root", body)));
    return open_database();
  }
  Database open_database() { return Database(std::span(&scratch.path(), 1)); }
};

TEST(Crc32c, MatchesTheStandardCheckValues) {
  EXPECT_EQ(crc32c(""), 0U);
  EXPECT_EQ(crc32c("123456789"), 0xe3069283U);
  EXPECT_EQ(crc32c(std::string(32, '\xff')), 0x62a8ab43U);
}

TEST(Varint, EveryWidthRoundTripsAndOverflowIsRefused) {
  for (unsigned shift = 0; shift < 64; ++shift) {
    EXPECT_EQ(ByteReader(varints({largest >> shift})).varint(), largest >> shift);
  }
  EXPECT_TRUE(fails_with([] { ByteReader(std::string(9, '\xff') + '\2').varint(); }, {"overflow"}));
  EXPECT_TRUE(fails_with([] { ByteReader("\x80").varint(); }, {"ends early"}));
}

TEST(Envelope, ACompressedBodyGrowsToItsSize) {
  const std::string body(300'000, 'x');
  EXPECT_EQ(decode_envelope(envelope(node_magic, zstd(body), 0, 1), node_magic), body);
}

TEST(Envelope, EachFieldIsChecked) {
  const auto is_refused = [](const std::string& bytes, std::string_view phrase) {
    return fails_with([&] { decode_envelope(bytes, node_magic); }, {phrase});
  };
  EXPECT_TRUE(is_refused(envelope(manifest_magic, "body"), "mark of an OCDBT node"));
  EXPECT_TRUE(is_refused(envelope(node_magic, "body") + "x", "length of 22"));
  EXPECT_TRUE(is_refused(envelope(node_magic, "body").replace(14, 1, "B"), "checksum"));
  EXPECT_TRUE(is_refused(envelope(node_magic, "body", 1), "version 1"));
  EXPECT_TRUE(is_refused(envelope(node_magic, "body", 0, 2), "compression 2"));
  EXPECT_TRUE(is_refused(envelope(node_magic, zstd("body") + "surplus", 0, 1), "zstd"));
}

TEST(Decompress, StopsAtItsLimit) {
  const std::string bytes(1000, 'x');
  for (const auto& [kind, stream] :
       {std::pair(Compression::zstd, zstd(bytes)), std::pair(Compression::deflate, gzip(bytes))}) {
    EXPECT_EQ(decompress(kind, stream, 1000), bytes);
    EXPECT_EQ(decompress(kind, stream + stream, 2000), bytes + bytes);
    EXPECT_THROW(decompress(kind, stream, 999), Malformed);
  }
}

TEST(Node, KeysShareTheStartOfTheOneBefore) {
  const Node node = decode_node(varints({0, 0, 2, 2, 3, 1}) + "abcd" + varints({1, 0, 0, 0}) + "x");
  ASSERT_EQ(node.entries.size(), 2U);
  EXPECT_EQ(node.entries[0].key, "abc");
  EXPECT_EQ(node.entries[1].key, "abd");
}

TEST(Node, ImpossibleNumbersAreRefused) {
  const auto is_refused = [](const std::string& body, std::string_view phrase) {
    return fails_with([&] { decode_node(body); }, {phrase});
  };
  EXPECT_TRUE(is_refused(varints({0, 0, 0}), "no entries"));
  EXPECT_TRUE(is_refused(varints({0, 0, largest}), "bytes are left"));
  EXPECT_TRUE(is_refused(varints({0, 0, 1, largest}), "ends early"));
  EXPECT_TRUE(is_refused(varints({0, 0, 2, 5, 1, 1}) + "ab", "shares 5 bytes"));
  EXPECT_TRUE(is_refused(varints({0, 0, 2, 0, 1, 1}) + "ba", "out of order"));
  EXPECT_TRUE(is_refused(varints({0, 0, 1, 1}) + "a" + varints({0, 2}), "unknown kind 2"));
  EXPECT_TRUE(is_refused(varints({1, 0, 1, 1, 2}) + "a", "prefix of 2"));
  EXPECT_TRUE(is_refused(indirect_body(varints({0}), 0, 1), "file 0 of 0"));
  EXPECT_TRUE(is_refused(indirect_body(file_table("d", 2), 0, 1), "base of 2"));
  EXPECT_TRUE(is_refused(leaf_body({{"a", "x"}}) + "y", "1 bytes follow"));
}

TEST_F(Ocdbt, NodesInheritTheirBaseAndPrefix) {
  scratch.write("one/two/data", "..value");
  const std::size_t leaf = write_node("one/two/leaf", indirect_body(file_table("data"), 2, 5));
  const std::size_t root =
      write_node("one/root", interior_body(1, file_table("two/leaf", 4), leaf));
  write_manifest("", manifest_body(file_table("one/root", 4), 1, 0, root));
  const Database database = open_database();
  EXPECT_EQ(database.find("ab").value().read(100), "value");
  EXPECT_FALSE(database.find("b"));
}

TEST_F(Ocdbt, OffsetsPassFourGibibytes) {
  constexpr std::uint64_t offset = std::uint64_t{5} << 30U;
  const Database database = with_root(indirect_body(file_table("data"), offset, 4));
  EXPECT_EQ(database.find("b").value().needed_file_size(), offset + 4);
}

TEST_F(Ocdbt, ADatabaseMayBeEmpty) {
  write_manifest("", manifest_body(file_table(""), 0, largest, largest));
  EXPECT_FALSE(open_database().find(""));
}

TEST_F(Ocdbt, AUnionHasTheKeysOfEveryProcess) {
  for (const std::string process : {"1", "0"}) {
    const std::size_t size = write_node(process + "/d", leaf_body({{process, "x"}, {"both", "y"}}));
    write_manifest(process + "/", manifest_body(file_table("d"), 0, 0, size));
  }
  const Database database(std::vector{at("1"), at("0")});
  for (const char* key : {"0", "1", "both"}) EXPECT_TRUE(database.find(key)) << key;
}

TEST_F(Ocdbt, NoStoredPathLeavesTheFolder) {
  for (const char* path : {"../data", "d/../../data", "/data"}) {
    EXPECT_TRUE(fails_with([&] { with_root(indirect_body(file_table(path), 0, 1)); },
                           {path, "outside the checkpoint"}));
  }
}

TEST_F(Ocdbt, ANodeThatIsItsOwnChildIsRefused) {
  const std::size_t size = envelope(node_magic, interior_body(1, file_table("root"), 0)).size();
  EXPECT_TRUE(fails_with([&] { with_root(interior_body(1, file_table("root"), size), 1); },
                         {"height 1, but should have 0"}));
}

TEST_F(Ocdbt, ARangeThatOverflowsIsRefused) {
  EXPECT_TRUE(fails_with([&] { with_root(indirect_body(file_table("d"), largest, 2)); },
                         {"root: is damaged", "no file can hold"}));
}

/// Damage inside a fresh envelope gets past the checksum, to the parsers.
TEST_F(Ocdbt, DamagedBodiesAreDecodedOrRefused) {
  const auto body_of = [](const fs::path& file, std::string_view magic) {
    return decode_envelope(content_of(file), magic);
  };
  const std::string manifest = body_of(fixture("ocdbt/manifest.ocdbt"), manifest_magic);
  const std::string leaf = body_of(largest_file_under(fixture("ocdbt/d")), node_magic);
  const std::string interior = interior_body(1, file_table("d/leaf", 2), 99);
  Random random(2);
  int refused = 0;
  for (int trial = 0; trial < 500; ++trial) {
    refused += fails_with([&] { decode_manifest(damaged(manifest, random)); }, {}) ? 1 : 0;
    refused += fails_with([&] { decode_node(damaged(leaf, random)); }, {}) ? 1 : 0;
    refused += fails_with([&] { decode_node(damaged(interior, random)); }, {}) ? 1 : 0;
  }
  EXPECT_GT(refused, 500);
}

}  // namespace
}  // namespace motoric::test
