#include <cmath>
#include <limits>

#include "checkpoint/audit/content_digest.h"
#include "checkpoint/audit/diff.h"
#include "checkpoint/audit/verify.h"
#include "fixtures.h"
#include "forge.h"

namespace motoric::test {
namespace {

/// Users keep digests in their scripts, so this one must never change.
constexpr std::string_view policy_digest =
    "v1:44bf59f5d60ed9e067a1898b80124f0620a333cc7df5f9fac8ecb8df8078193d";

class Audit : public CheckpointTest {
 protected:
  static TreeReport verified(const fs::path& path) { return verify(path, {}).trees.front(); }

  /// A tree of the one array "w".
  template <class T>
  Checkpoint lone(std::string_view dtype, std::initializer_list<T> values) {
    const std::string array = packed_array({static_cast<char>(values.size())}, dtype,
                                           text_of(std::as_bytes(std::span(values))));
    return open(scratch.write(fmt::format("{}.msgpack", files_++), packed_map({{"w", array}})));
  }

  static Change change_between(const Checkpoint& a, const Checkpoint& b) {
    return compare(a, b).differences.at(0).change.value();
  }

 private:
  int files_ = 0;
};

TEST_F(Audit, EveryWayToStoreATreeGivesThePinnedDigest) {
  for (const char* name : {"ocdbt", "directories", "zarr3", "flax.msgpack"}) {
    EXPECT_EQ(verified(fixture(name)).digest, policy_digest) << name;
    EXPECT_TRUE(compare(open(fixture(name)), open(fixture("ocdbt"))).differences.empty()) << name;
    expect_content(open(fixture(name)), policy_digest);
  }
}

TEST_F(Audit, ANameATypeAShapeOrABitChangesTheDigest) {
  const std::string zeros(8, '\0');
  const std::vector<std::string> trees{
      packed_map({{"w", packed_array({2}, "float32", zeros)}}),
      packed_map({{"v", packed_array({2}, "float32", zeros)}}),
      packed_map({{"w", packed_array({2}, "int32", zeros)}}),
      packed_map({{"w", packed_array({1, 2}, "float32", zeros)}}),
      packed_map({{"w", packed_array({2}, "float32", zeros.substr(1) + '\x80')}}),
      packed_map({{"w", packed_string(zeros)}}),
      packed_map({{"w", packed_string("")}})};
  for (const std::string& a : trees) {
    for (const std::string& b : trees) {
      const fs::path first = scratch.write("a", a);
      const fs::path second = scratch.write("b", b);
      EXPECT_EQ(verified(first).digest == verified(second).digest, a == b);
      EXPECT_EQ(compare(open(first), open(second)).differences.empty(), a == b);
    }
  }
}

TEST_F(Audit, ADigestIsTakenAsPeopleTypeItButOnlyWhole) {
  const std::string digits(64, 'a');
  EXPECT_EQ(parse_content_digest(" V1:" + std::string(64, 'A') + "\r\n"), "v1:" + digits);
  EXPECT_EQ(parse_content_digest(digits), "v1:" + digits);
  for (const std::string& text : {std::string(), digits.substr(1), "v2:" + digits}) {
    EXPECT_TRUE(fails_with([&] { parse_content_digest(text); }, {"not a digest"}));
  }
  EXPECT_TRUE(fails_with([&] { expect_content(open(fixture("ocdbt")), digits); },
                         {policy_digest, digits, "another checkpoint"}));
}

TEST_F(Audit, EveryDamagedLeafIsListedAndNoDigestIsGiven) {
  const fs::path tree = copy("directories");
  fs::remove(tree / "params.bias/.zarray");
  fs::remove(tree / "params.kernel/0.0");
  overwrite(tree / "step/0", "not what zstd wrote");
  const TreeReport report = verified(tree);
  ASSERT_EQ(report.damage.size(), 3U);
  EXPECT_NE(report.damage[0].find("hidden files"), std::string::npos);
  EXPECT_NE(report.damage[1].find("0.0: is absent"), std::string::npos);
  EXPECT_NE(report.damage[2].find("zstd reports"), std::string::npos);
  EXPECT_EQ(report.digest, "");
}

TEST_F(Audit, ARuinedIndexIsListedOnce) {
  const fs::path tree = copy("dtypes");
  overwrite(tree / "manifest.ocdbt", "ruined");
  EXPECT_EQ(verified(tree).damage.size(), 1U);
}

TEST_F(Audit, AnUnreadableLeafIsNeverPassedAsSoundOrEqual) {
  const fs::path file = scratch.write("x", packed_map({{"w", packed_array({1}, "uint4", "x")}}));
  EXPECT_EQ(verified(file).damage.size(), 1U);
  EXPECT_TRUE(fails_with([&] { compare(open(file), open(file)); }, {"uint4"}));
}

TEST_F(Audit, TheOtherItemsOfAStepAreReadUnlessOneIsNamed) {
  copy("ocdbt", "run/5/params");
  fs::remove(copy("directories", "run/5/opt_state") / "step/0");
  const Verification found = verify(at("run"), {});
  ASSERT_EQ(found.trees.size(), 2U);
  EXPECT_EQ(found.trees[0].digest, policy_digest);
  EXPECT_EQ(found.trees[1].damage.size(), 1U);
  EXPECT_EQ(verify(at("run/5/params"), {}).trees.size(), 1U);
}

TEST(NonFinite, EveryPatternOfANarrowFloatIsCountedAsItDecodes) {
  for (auto dtype = DType::float4_e2m1fn; dtype <= DType::float16;
       dtype = static_cast<DType>(static_cast<int>(dtype) + 1)) {
    for (unsigned word = 0; word < 1U << 8 * item_size(dtype); ++word) {
      const auto bytes = std::as_bytes(std::span(&word, 1)).first(item_size(dtype));
      NonFiniteCount count;
      count.add(dtype, bytes);
      ASSERT_EQ(count.any(), !std::isfinite(decode_element(dtype, bytes.data())));
    }
  }
}

TEST_F(Audit, AChangeHasItsCountItsLargestStepAndItsNorm) {
  const Change change =
      change_between(lone<float>("float32", {3, 0, 4}), lone<float>("float32", {3, 0.5, 2.8}));
  EXPECT_EQ(change.count, 2U);
  EXPECT_EQ(change.largest_at, 2U);
  EXPECT_NEAR(change.largest, 1.2, 1e-6);
  EXPECT_NEAR(change.relative, 1.3 / 5, 1e-6);
}

TEST_F(Audit, NoChangeIsLostToRoundingOrToNaN) {
  constexpr std::int64_t large = std::numeric_limits<std::int64_t>::max();
  EXPECT_EQ(change_between(lone("int64", {large}), lone("int64", {large - 1})).largest, 1);
  EXPECT_EQ(change_between(lone("float64", {1e300}), lone("float64", {-1e300})).relative, 2);
  const Change change =
      change_between(lone("float32", {NAN, NAN, 1.F}), lone("float32", {NAN, 0.F, 3.F}));
  EXPECT_EQ(change.count, 2U);
  EXPECT_EQ(change.non_finite, 1U);
  EXPECT_EQ(change.largest, 2);
  EXPECT_EQ(change_between(lone("float32", {NAN, 1.F}), lone<double>("float64", {NAN, 1})).count,
            0U);
}

}  // namespace
}  // namespace motoric::test
