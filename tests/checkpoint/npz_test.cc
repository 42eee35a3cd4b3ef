#include "checkpoint/npz.h"

#include "checkpoint/numpy/npy.h"
#include "fixtures.h"
#include "forge.h"

namespace motoric::test {
namespace {

fs::path npz_fixture(std::string_view name) { return source_path("tests/fixtures/npz") / name; }

testing::AssertionResult is_unreadable(const fs::path& file,
                                       std::initializer_list<std::string_view> phrases) {
  const auto read_all = [&] {
    const NpzReader reader(file);
    for (const std::string& name : reader.names()) reader.read(name);
  };
  return fails_with(read_all, phrases);
}

class Npz : public CheckpointTest {
 protected:
  fs::path save(std::string_view name, const std::map<std::string, Array>& arrays) {
    OutputFile file(at(name));
    write_npz(file, arrays);
    return at(name);
  }
  fs::path save_one(std::string_view name, Array array) {
    std::map<std::string, Array> arrays;
    arrays["x"] = std::move(array);
    return save(name, arrays);
  }
};

TEST_F(Npz, OrderAndByteOrderDoNotChangeTheValues) {
  for (const char* file : {"stored.npz", "compressed.npz"}) {
    const NpzReader reader(npz_fixture(file));
    for (const char* name : {"plain", "fortran", "big_endian", "integers"}) {
      EXPECT_EQ(reader.read(name).shape(), (Shape{2, 3, 4}));
      EXPECT_EQ(floats_of(reader.read(name)), scrambled(24)) << name;
    }
    EXPECT_EQ(reader.read("scalar").shape(), Shape{});
    EXPECT_EQ(reader.read("nothing").shape(), (Shape{0, 3}));
  }
}

TEST_F(Npz, EveryVersionOfTheHeaderIsRead) {
  const NpzReader reader(npz_fixture("versions.npz"));
  ASSERT_EQ(reader.names(), (std::vector<std::string>{"v1", "v2", "v3"}));
  for (const auto& name : reader.names()) EXPECT_EQ(floats_of(reader.read(name)), scrambled(24));
}

TEST_F(Npz, WhatIsNotNumbersIsRefusedByName) {
  const NpzReader reader(npz_fixture("refused.npz"));
  EXPECT_TRUE(fails_with([&] { reader.read("objects"); }, {"'objects'", "pickled"}));
  EXPECT_TRUE(fails_with([&] { reader.read("records"); }, {"holds records"}));
  EXPECT_TRUE(fails_with([&] { reader.read("text"); }, {"<U3"}));
  EXPECT_TRUE(fails_with([&] { reader.read("bfloat16"); }, {"saves bfloat16"}));
  EXPECT_TRUE(fails_with([&] { reader.read("test"); }, {"did you mean 'text'"}));
}

TEST_F(Npz, WhatIsNotAnArchiveIsRefusedByName) {
  const auto file = [&](std::string_view content) { return scratch.write("in.npz", content); };
  EXPECT_TRUE(is_unreadable(at("absent.npz"), {"absent.npz: does not exist"}));
  EXPECT_TRUE(is_unreadable(scratch.path(), {"not a regular file"}));
  EXPECT_TRUE(is_unreadable(file(""), {"in.npz: is empty"}));
  EXPECT_TRUE(is_unreadable(file("1,2,3\n"), {"not an .npz", "numpy.savez"}));
  EXPECT_TRUE(is_unreadable(file(npy::encode_header(DType::float32, {0})), {"lone .npy"}));
  EXPECT_TRUE(is_unreadable(file(lfs_pointer), {"git lfs pull"}));
  EXPECT_TRUE(
      is_unreadable(file(content_of(npz_fixture("stored.npz")).substr(0, 999)), {"cut short"}));
}

TEST_F(Npz, AFlippedElementIsSeen) {
  const fs::path file = save_one("x.npz", Array::from_floats({1}, std::array{1.5F}));
  edit(file, bytes_of(1.5F), bytes_of(3.F));
  EXPECT_TRUE(is_unreadable(file, {"is damaged", "'x'", "CRC"}));
}

TEST_F(Npz, SizesThatLieAreNeverAllocated) {
  const fs::path file = save_one("x.npz", Array::from_floats({1}, std::array{1.5F}));
  edit(file, "(1,), }         ", "(1000000000,), }");
  EXPECT_TRUE(is_unreadable(file, {"has 132 bytes, but float32 [1000000000]"}));

  std::string bytes = content_of(file);
  const std::size_t size_field = bytes.find("PK\1\2") + 24;  // in the table of contents
  overwrite(file, bytes.replace(size_field, 4, bytes_of(4'000'000'128U)));
  EXPECT_TRUE(is_unreadable(file, {"the archive cannot hold"}));
}

TEST_F(Npz, RandomDamageNeverChangesAnArrayInSilence) {
  const std::string sound = content_of(npz_fixture("compressed.npz"));
  Random random(4);
  int refused = 0;
  for (int trial = 0; trial < 300; ++trial) {
    const fs::path file = scratch.write("in.npz", damaged(sound, random));
    const auto read = [&] { EXPECT_EQ(floats_of(NpzReader(file).read("fortran")), scrambled(24)); };
    refused += fails_with(read, {"in.npz"}) ? 1 : 0;
  }
  EXPECT_GT(refused, 50);
}

TEST_F(Npz, HeadersAreWrittenAsNumpyWritesThem) {
  const std::string numpys = content_of(npz_fixture("stored.npz"));
  EXPECT_NE(numpys.find(npy::encode_header(DType::float32, {2, 3, 4})), std::string::npos);
  EXPECT_NE(numpys.find(npy::encode_header(DType::float32, {})), std::string::npos);
  EXPECT_NE(npy::encode_header(DType::boolean, {5}).find("(5,)"), std::string::npos);
}

TEST_F(Npz, EveryNumpyTypeRoundTripsAndTheFileIsAlwaysTheSame) {
  const Checkpoint checkpoint = open(fixture("dtypes"));
  std::map<std::string, Array> arrays;
  for (const Leaf& leaf : checkpoint.leaves()) {
    if (format_typestr(leaf.dtype)) arrays[join_path(leaf.path)] = checkpoint.read(leaf);
  }
  arrays["nothing/é"] = Array(DType::float32, {0, 2});
  const NpzReader reader(save("a.npz", arrays));
  ASSERT_EQ(reader.names().size(), 15U);
  for (const auto& [name, array] : arrays) {
    EXPECT_EQ(reader.read(name).dtype(), array.dtype());
    EXPECT_EQ(text_of(reader.read(name).bytes()), text_of(array.bytes()));
  }
  const std::string bytes = content_of(at("a.npz"));
  EXPECT_EQ(bytes, content_of(save("b.npz", arrays)));
  EXPECT_EQ(bytes.substr(10, 4), bytes_of(0x0021'6000));  // noon on 1 January 1980
}

TEST_F(Npz, AnArchiveMayBeEmpty) { EXPECT_TRUE(NpzReader(save("x.npz", {})).names().empty()); }

TEST_F(Npz, ATypeThatNumpyLacksLeavesNoFile) {
  EXPECT_TRUE(fails_with([&] { save_one("x.npz", Array(DType::bfloat16, {0})); }, {"bfloat16"}));
  EXPECT_TRUE(fs::is_empty(scratch.path()));
}

}  // namespace
}  // namespace motoric::test
