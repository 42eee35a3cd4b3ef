#include "report/chart.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <set>

#include "report/status_line.h"

namespace motoric::train {
namespace {

Chart chart_of(const std::vector<double>& values) {
  Series series;
  double steps = 0;
  for (const double value : values) series.add(steps += 1000, value);
  Chart chart{"Title", "y"};
  chart.add("curve", series);
  return chart;
}

TEST(Series, StaysSmallAndKeepsItsMeanAndItsSpike) {
  Series series;
  for (int i = 0; i < 1'000'000; ++i) series.add(i, i == 654'321 ? 1e6 : 0);
  EXPECT_LE(series.bins().size(), Series::most_bins);
  double sum = 0;
  for (const Series::Bin& bin : series.bins()) sum += bin.mean * static_cast<double>(bin.count);
  EXPECT_NEAR(sum, 1e6, 1e-3);
  EXPECT_EQ(std::ranges::max(series.bins(), {}, &Series::Bin::high).high, 1e6);
}

TEST(Chart, SmoothingLeavesAStraightLineAlone) {
  std::vector<double> values(500);
  std::iota(values.begin(), values.end(), 1);
  const Curve curve = chart_of(values).curves.at(0);
  EXPECT_EQ(curve.raw.size(), 500);
  for (const Point& point : curve.line) EXPECT_NEAR(point.y, point.x / 1000, 1e-9);
}

TEST(Chart, ALuckyLastValueDoesNotPassForTheTrend) {
  std::vector<double> values(500);
  values.back() = 1;
  EXPECT_LT(chart_of(values).curves.at(0).line.back().y, 0.3);
}

TEST(Chart, TicksCoverAnyRangeWithDistinctShortLabels) {
  std::mt19937 random(3);
  const auto between = [&](double low, double high) {
    return std::uniform_real_distribution(low, high)(random);
  };
  for (int trial = 0; trial < 2000; ++trial) {
    const double low = between(-1, 1) * std::pow(10, between(-30, 30));
    const double high = low + std::abs(low) * std::pow(10, between(-9, 3));
    const Axis axis = value_axis({low, high});
    ASSERT_GE(axis.place(low), -0.01);
    ASSERT_LE(axis.place(high), 1.01);
    ASSERT_GE(axis.ticks.size(), 3);
    ASSERT_LE(axis.ticks.size(), 8);
    std::set<std::string> labels;
    for (const double tick : axis.ticks) ASSERT_TRUE(labels.insert(format_short(tick)).second);
  }
}

TEST(Chart, NumbersAreShort) {
  EXPECT_EQ(format_short(1'500'000), "1.5M");
  EXPECT_EQ(format_short(999'999, 3), "1M");
  EXPECT_EQ(format_short(-20'000), "-20k");
  EXPECT_EQ(format_short(3 * 0.1), "0.3");
  EXPECT_EQ(format_short(NAN), "nan");
}

TEST(Chart, DegenerateCurvesAreDrawnAtFinitePlaces) {
  for (const std::vector<double>& values : std::vector<std::vector<double>>{
           {}, {0}, {5, 5, 5}, {NAN}, {1, INFINITY, 2}, {-3e38, 3e38}, {1e-45, 0}}) {
    const Chart chart = chart_of(values);
    const std::string svg = draw_svg(chart);
    for (const char* word : {"nan", "inf"}) {
      EXPECT_EQ((svg + draw_text(chart)).find(word), std::string::npos);
    }
    EXPECT_TRUE(svg.ends_with("</svg>\n"));
  }
  EXPECT_EQ(draw_text(chart_of({NAN})), "Title: no finite value to plot\n");
  EXPECT_NE(draw_svg(chart_of({1, NAN})).find("curve (1 not finite)"), std::string::npos);
}

TEST(Chart, TextStaysText) {
  Series series;
  series.add(1, 1);
  Chart chart{"<b>&", "<b>"};
  chart.add("<b>\x1b", series);
  const std::string svg = draw_svg(chart);
  EXPECT_EQ(svg.find("<b>"), std::string::npos);
  EXPECT_NE(svg.find("&lt;b&gt;&amp;"), std::string::npos);
  EXPECT_EQ((svg + draw_text(chart)).find('\x1b'), std::string::npos);
}

TEST(Chart, APointLiesOnItsTicks) {
  const std::string text = draw_text(chart_of({0}));
  EXPECT_NE(text.find(" 0 ┤" + std::string(63, ' ') + "●\n"), std::string::npos) << text;
  EXPECT_NE(text.find("┬ steps\n"), std::string::npos) << text;
}

TEST(Status, FitsAnyWidthAndCutsNoNumber) {
  const Status status{120, 400, 1'500'000, 12'500, 0.5, {{"eval/return", 912.44}}};
  EXPECT_EQ(format_status(status, 79),
            "[###-------] 120/400  1.5M steps  25k/s  2m 20s left  eval/return 912.4");
  for (std::size_t columns = 0; columns < 130; ++columns) {
    const std::string line = format_status(status, columns);
    EXPECT_LE(line.size(), columns);
    EXPECT_EQ(line.find("eval") != std::string::npos, line.ends_with("912.4"));
  }
}

TEST(Status, IsAFewPlainLinesInAFile) {
  testing::internal::CaptureStderr();
  {
    StatusLine line(1, 1000, 10);
    for (std::uint64_t update = 1; update <= 1000; ++update) line.show({update, 10 * update}, {});
    line.print("saved \x1b");
  }
  const std::string text = testing::internal::GetCapturedStderr();
  EXPECT_TRUE(text.starts_with("[--------------------] 1/1000  10 steps\n")) << text;
  EXPECT_NE(text.find("1000/1000  10k steps"), std::string::npos);
  EXPECT_TRUE(text.ends_with("/s\nsaved \\x1b\n"));
  EXPECT_LT(std::ranges::count(text, '\n'), 10);
}

}  // namespace
}  // namespace motoric::train
