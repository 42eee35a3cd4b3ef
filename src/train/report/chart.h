#pragma once

#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "report/series.h"

namespace motoric::train {

struct Point {
  double x;
  double y;
};

struct Curve {
  std::string label;
  std::vector<Point> line;  ///< smoothed where the points are many
  std::vector<Point> raw;   ///< what `line` smooths; else empty

  bool has_markers() const { return line.size() <= 40; }
};

/// Empty at first.
struct Range {
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();

  void include(double value);
};

struct Axis {
  double low;
  double high;  ///< above `low`
  std::vector<double> ticks;

  /// 0 at `low` and 1 at `high`.
  double place(double value) const { return (value - low) / (high - low); }
};

/// Metrics over steps. Its texts are printable.
struct Chart {
  std::string title;
  std::string y_label;
  std::vector<Curve> curves;
  Range steps;

  /// A series to which nothing was ever added is left out.
  void add(std::string_view name, const Series& series);
};

/// Ends where the run does.
Axis step_axis(Range steps);
/// Starts and ends at a tick.
Axis value_axis(Range values);

/// 1.5M, 20k or 0.25, to at most `digits` significant digits. The default tells any ticks apart.
std::string format_short(double value, int digits = 9);

/// A picture that follows the reader's light or dark theme.
std::string draw_svg(const Chart& chart);
/// Lines of braille for a terminal, without colours.
std::string draw_text(const Chart& chart);

}  // namespace motoric::train
