#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "core/array.h"
#include "core/file.h"
#include "core/json.h"
#include "core/machine.h"
#include "core/settings.h"
#include "core/text.h"
#include "support/numbers.h"
#include "support/support.h"

namespace motoric {
namespace {

using test::fails_with;

TEST(Text, ControlCodesAndBrokenUtf8AreSpelledOut) {
  EXPECT_EQ(printable("a\x1b[2J\n"), "a\\x1b[2J\\x0a");
  EXPECT_EQ(printable("\xc2\x9b"), "\\xc2\\x9b");
  EXPECT_EQ(printable("\xe2\x82"), "\\xe2\\x82");
  EXPECT_EQ(printable("größe μ 🦿"), "größe μ 🦿");
  EXPECT_EQ(printable_lines("a\nb\r"), "a\nb\\x0d");
}

TEST(Text, NumbersInNamesSortAsNumbers) {
  EXPECT_TRUE(natural_less("Dense_2", "Dense_10"));
  EXPECT_FALSE(natural_less("Dense_10", "Dense_2"));
  EXPECT_TRUE(natural_less("a", "a0"));
  EXPECT_NE(natural_less("01", "1"), natural_less("1", "01"));
}

TEST(Text, SuggestsTheNearestNameOrElseListsAll) {
  EXPECT_EQ(suggest("activaton", {"layernorm_eps", "activation"}), "did you mean 'activation'?");
  EXPECT_EQ(suggest("OBS", {"obs", "noise"}), "did you mean 'obs'?");
  EXPECT_EQ(suggest("velocity", {"obs", "noise"}), "choose from obs, noise");
}

TEST(Text, ReadsNumbersAsPeopleTypeThem) {
  EXPECT_EQ(parse_number(" 1E-3 "), 0.001);
  EXPECT_EQ(parse_number("+.5"), 0.5);
  for (const char* bad : {"", "0,001", "1e", "nan", "inf", "1 2", "+-1", "1e999"}) {
    EXPECT_FALSE(parse_number(bad)) << bad;
  }
  EXPECT_NE(explain_bad_number("0,001").find("write 0.001"), std::string::npos);
  EXPECT_EQ(parse_bool("True"), true);
  EXPECT_FALSE(parse_digits("-1"));
}

TEST(Text, FormatsAmounts) {
  EXPECT_EQ(format_count(7534948), "7,534,948");
  EXPECT_EQ(format_bytes(3 << 19), "1.5 MiB");
  EXPECT_EQ(format_seconds(4.312e-6), "4.31 µs");
  EXPECT_EQ(format_seconds(999.9e-6), "1 ms");
}

double decode(DType dtype, std::uint64_t bits) {
  return decode_element(dtype, reinterpret_cast<const std::byte*>(&bits));
}

TEST(DType, NarrowTypesDecodeToTheirValues) {
  EXPECT_EQ(decode(DType::float16, 0xc100), -2.5);
  EXPECT_EQ(decode(DType::float16, 0x0001), 0x1p-24);
  EXPECT_EQ(decode(DType::float16, 0x7c00), std::numeric_limits<double>::infinity());
  EXPECT_EQ(decode(DType::bfloat16, 0x3fc0), 1.5);
  EXPECT_EQ(decode(DType::float8_e4m3fn, 0x7e), 448);
  EXPECT_TRUE(std::isnan(decode(DType::float8_e4m3fn, 0xff)));
  EXPECT_TRUE(std::isnan(decode(DType::float8_e5m2fnuz, 0x80)));
  EXPECT_EQ(decode(DType::float4_e2m1fn, 0x0f), -6);
  EXPECT_EQ(decode(DType::int4, 0x0e), -2);
  EXPECT_EQ(decode(DType::int16, 0xffff), -1);
  EXPECT_EQ(decode(DType::uint16, 0xffff), 65535);
}

TEST(Array, FindsANonFiniteValueAtAnyPosition) {
  for (std::size_t position = 0; position < 40; ++position) {
    std::vector<float> values(40, std::numeric_limits<float>::max());
    EXPECT_EQ(find_non_finite(values), 40);
    values[position] = position % 2 == 0 ? NAN : -INFINITY;
    EXPECT_EQ(find_non_finite(values), position);
  }
  EXPECT_EQ(format_position(17, {2, 3, 4}), "[1, 1, 1]");
}

TEST(Array, RefusesShapesThatOverflow) {
  EXPECT_TRUE(fails_with([] { element_count({1ULL << 40U, 1ULL << 40U}); }, {"more elements"}));
}

TEST(Random, NormalDrawsHaveTheRightMomentsAndResumeFromTheirCount) {
  Random random(3);
  std::array<double, 5> moments{};
  const std::vector<float> values = test::normal_values(100'000, random);
  for (const float value : values) {
    for (int power = 1; power <= 4; ++power) moments[power] += std::pow(value, power) / 1e5;
  }
  // Five standard errors each.
  EXPECT_NEAR(moments[1], 0, 0.016);
  EXPECT_NEAR(moments[2], 1, 0.023);
  EXPECT_NEAR(moments[3], 0, 0.062);
  EXPECT_NEAR(moments[4], 3, 0.155);
  Random resumed(random.seed(), random.draws());
  EXPECT_EQ(resumed.bits(), random.bits());
}

TEST(Settings, TheUserWinsOverTheFileAndTheFileOverTheDefault) {
  Settings settings(Overrides{{"a", "1"}});
  const SavedValue saved{"2", "config.json"};
  EXPECT_EQ(settings.text({"a", saved, "3"}), "1");
  EXPECT_EQ(settings.text({"b", saved, "3"}), "2");
  EXPECT_EQ(settings.text({"c", std::nullopt, "3", true}), "3");
  EXPECT_EQ(settings.choices()[1].file, "config.json");
  EXPECT_EQ(settings.choices()[2].source, Choice::Source::guess);
}

TEST(Settings, ErrorsSayWhereTheValueCameFrom) {
  Settings settings(Overrides{{"epsilon", "0,1"}, {"epsilom", "1"}});
  EXPECT_TRUE(
      fails_with([&] { settings.positive_number({"epsilon"}); }, {"setting epsilon", "0.1"}));
  EXPECT_TRUE(fails_with([&] { settings.flag({"skip", SavedValue{"maybe", "config.json"}}); },
                         {"config.json", "maybe", "--set skip"}));
  EXPECT_TRUE(
      fails_with([&] { settings.refuse_unknown(); }, {"epsilom", "did you mean 'epsilon'"}));
}

TEST(File, TextComesBackAsUtf8WithNoMark) {
  using namespace std::string_view_literals;
  const test::ScratchFolder folder;
  EXPECT_EQ(read_text_file(folder.write("a", "\xef\xbb\xbfµ"), 99), "µ");
  EXPECT_EQ(read_text_file(folder.write("b", "\xff\xfe\xb5\0\x3e\xd8\xbf\xdd"sv), 99), "µ🦿");
  EXPECT_EQ(read_text_file(folder.write("c", "\xfe\xff\0\xb5"sv), 99), "µ");
  EXPECT_TRUE(fails_with([&] { read_text_file(folder.write("d", "12345"), 4); }, {"limit"}));
  EXPECT_TRUE(fails_with([&] { read_text_file(folder.path(), 99); }, {"cannot be read"}));
}

TEST(File, AnOutputReplacesTheOldFileOnlyWhenCommitted) {
  const test::ScratchFolder folder;
  const std::filesystem::path path = folder.write("out", "old");
  {
    const OutputFile abandoned(path);
  }
  EXPECT_EQ(read_file(path, 9), "old");
  OutputFile file(path);
  folder.write(file.draft().filename().string(), "new");
  file.commit();
  EXPECT_EQ(read_file(path, 9), "new");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
  EXPECT_TRUE(
      fails_with([&] { const OutputFile lost(folder.path() / "no/out"); }, {"folder exists"}));
}

TEST(Json, TakesPythonsNonFiniteNumbersAndLimitsNesting) {
  EXPECT_EQ(parse_json(R"([NaN, -Infinity, "NaN \" NaN"])", "x"),
            Json({"NaN", "-Infinity", "NaN \" NaN"}));
  EXPECT_TRUE(fails_with([] { parse_json(std::string(9999, '['), "deep"); }, {"deep", "limit"}));
  EXPECT_TRUE(fails_with([] { parse_json("{\"a\": ", "cut"); }, {"cut", "not valid JSON"}));
}

TEST(Machine, HasTheLeastMemoryOfTheControlGroupsAboveIt) {
  const test::ScratchFolder root;
  EXPECT_EQ(control_group_memory(root.path()), SIZE_MAX);
  root.write("proc/self/cgroup", "4:memory:/old\n0::/job/step\n");
  root.write("sys/fs/cgroup/job/step/memory.max", "max\n");
  root.write("sys/fs/cgroup/job/memory.max", "4096\n");
  EXPECT_EQ(control_group_memory(root.path()), 4096);
  root.write("sys/fs/cgroup/memory/old/memory.limit_in_bytes", "1024\n");
  EXPECT_EQ(control_group_memory(root.path()), 1024);
}

}  // namespace
}  // namespace motoric
