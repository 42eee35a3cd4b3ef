#include "checkpoint/limits.h"

#include "checkpoint/ocdbt/envelope.h"
#include "fixtures.h"
#include "forge.h"

namespace motoric::test {
namespace {

class Limits : public CheckpointTest {
 protected:
  void TearDown() override { limits::configure(""); }

  /// Succeeds if the checkpoint loads with the limit at `needed`, and is refused just below.
  testing::AssertionResult needs(const fs::path& path, std::string_view name, std::size_t needed) {
    limits::configure(fmt::format("{}={}", name, needed));
    load(path);
    limits::configure(fmt::format("{}={}", name, needed - 1));
    return is_refused(path,
                      {path.string(), "passes the limit", fmt::format("MOTORIC_LIMITS={}=", name)});
  }
};

TEST_F(Limits, EachRefusesJustPastItsValueAndSaysHowToRaiseIt) {
  for (const char* name : {"ocdbt", "zarr3", "flax.msgpack"}) {
    EXPECT_TRUE(needs(fixture(name), "leaves", 3));
    EXPECT_TRUE(needs(fixture(name), "array_bytes", 480 * sizeof(float)));
  }
  EXPECT_TRUE(needs(fixture("ocdbt"), "tree_depth", 2));
  EXPECT_TRUE(needs(fixture("flax.msgpack"), "tree_depth", 2));
  EXPECT_TRUE(needs(fixture("zarr3"), "metadata_bytes", file_size(fixture("zarr3") / "_METADATA")));
  EXPECT_TRUE(needs(fixture("sharded_zarr2"), "chunks_per_array", 4));

  const fs::path sparse = copy("zarr3");
  edit(sparse / "_METADATA", "fill_value\": true", "fill_value\": false");
  fs::remove(sparse / "params.kernel/c/0/0");
  EXPECT_TRUE(needs(sparse, "filled_bytes", 480 * sizeof(float)));

  limits::configure("index_bytes=100");
  EXPECT_TRUE(is_refused(fixture("ocdbt"), {"MOTORIC_LIMITS=index_bytes="}));
  EXPECT_TRUE(is_refused(fixture("flax.msgpack"), {"MOTORIC_LIMITS=index_bytes="}));
}

TEST_F(Limits, ASmallManifestCannotExpandPastTheLimit) {
  const fs::path tree = copy("ocdbt");
  overwrite(tree / "manifest.ocdbt",
            envelope(ocdbt::manifest_magic, zstd(std::string(limits::mebibyte, 'x')), 0, 1));
  limits::configure("metadata_bytes=64KiB");
  EXPECT_TRUE(is_refused(tree, {"manifest.ocdbt", "limit of 64", "metadata_bytes="}));
}

TEST_F(Limits, AHugeFileIsRefusedByItsSize) {
  const fs::path tree = copy("ocdbt");
  fs::resize_file(tree / "_METADATA", limits::metadata_bytes + 1);
  EXPECT_TRUE(is_refused(tree, {"_METADATA", "its size passes the limit of 256"}));
}

TEST_F(Limits, ChangesAreTakenAsPeopleTypeThem) {
  limits::configure(" Leaves = 5 , array_bytes=128 gib,");
  EXPECT_EQ(std::size_t{limits::leaves}, 5U);
  EXPECT_EQ(std::size_t{limits::array_bytes}, 128 * limits::gibibyte);
  EXPECT_EQ(std::size_t{limits::tree_depth}, limits::tree_depth.by_default);

  const std::initializer_list<std::pair<const char*, const char*>> mistakes{
      {"leafs=5", "did you mean 'leaves'"}, {"leaves=5,000", "none in numbers"},
      {"leaves=-1", "whole number"},        {"leaves=1MiB", "whole number"},
      {"array_bytes=1GB", "GiB"},           {"array_bytes=99999999999TiB", "whole number"},
      {"tree_depth=5000", "1 to 1024"}};
  for (const auto& mistake : mistakes) {
    EXPECT_TRUE(
        fails_with([&] { limits::configure(mistake.first); }, {"MOTORIC_LIMITS", mistake.second}));
  }
}

}  // namespace
}  // namespace motoric::test
