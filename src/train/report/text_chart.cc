#include "report/chart.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace motoric::train {
namespace {

constexpr int columns = 64;
constexpr double usual_rows = 13;
constexpr std::array marks{"●", "○", "◆", "×", "▲", "+"};

/// Character cells, each of which holds a mark or 2 × 4 braille dots. Places run from 0 to 1,
/// between the middles of the outer cells.
class Canvas {
 public:
  explicit Canvas(int rows) : rows_(rows), cells_(rows * columns) {}

  static int column_of(double x) { return static_cast<int>(std::lround(x * (columns - 1))); }

  void mark(Point at, std::string_view glyph) { cell(dot_x(at.x), dot_y(at.y)).mark = glyph; }

  void line(Point from, Point to) {
    const int length =
        std::max({std::abs(dot_x(to.x) - dot_x(from.x)), std::abs(dot_y(to.y) - dot_y(from.y)), 1});
    for (int i = 0; i <= length; ++i) {
      const double part = static_cast<double>(i) / length;
      const int x = dot_x(std::lerp(from.x, to.x, part));
      const int y = dot_y(std::lerp(from.y, to.y, part));
      // Unicode numbers the top three dots of each side first, and then the bottom pair.
      cell(x, y).dots |= 1U << (y % 4 == 3 ? 6 + x % 2 : y % 4 + 3 * (x % 2));
    }
  }

  std::string row(int index) const {
    std::string text;
    for (int column = 0; column < columns; ++column) {
      const Cell& at = cells_[index * columns + column];
      text += !at.mark.empty() ? std::string(at.mark) : at.dots != 0 ? braille(at.dots) : " ";
    }
    return text.erase(text.find_last_not_of(' ') + 1);
  }

 private:
  struct Cell {
    unsigned dots = 0;
    std::string_view mark;
  };

  /// U+2800 + dots, in UTF-8.
  static std::string braille(unsigned dots) {
    return {'\xe2', static_cast<char>(0xa0U | dots >> 6U),
            static_cast<char>(0x80U | (dots & 0x3fU))};
  }
  static int dot_x(double x) {
    return static_cast<int>(1 + std::clamp(x, 0.0, 1.0) * 2 * (columns - 1));
  }
  int dot_y(double y) const {
    return static_cast<int>(2 + (1 - std::clamp(y, 0.0, 1.0)) * 4 * (rows_ - 1));
  }
  Cell& cell(int x, int y) { return cells_[y / 4 * columns + x / 2]; }

  int rows_;
  std::vector<Cell> cells_;
};

/// With no colours to tell curves apart, the one with the most points is a line and the others are
/// marks. Returns the legend.
std::string draw_curves(const Chart& chart, const Axis& x, const Axis& y, Canvas& canvas) {
  const auto densest = std::ranges::max_element(
      chart.curves, {}, [](const Curve& curve) { return curve.line.size(); });
  const auto place = [&](Point point) { return Point{x.place(point.x), y.place(point.y)}; };
  std::string legend;
  std::size_t marked = 0;
  for (const Curve& curve : chart.curves) {
    const bool is_line = &curve == &*densest && curve.line.size() > 1;
    const std::string_view glyph = is_line ? "⠒⠒" : marks[marked++ % marks.size()];
    legend += fmt::format("{}{} {}", legend.empty() ? "" : "   ", glyph, curve.label);
    int free_column = 0;
    for (std::size_t i = 0; i < curve.line.size(); ++i) {
      const Point at = place(curve.line[i]);
      const int column = Canvas::column_of(at.x);
      if (is_line) {
        if (i > 0) canvas.line(place(curve.line[i - 1]), at);
      } else if (column >= free_column || i + 1 == curve.line.size()) {
        canvas.mark(at, glyph);
        free_column = column + 2;
      }
    }
  }
  return legend;
}

/// Two lines: the axis, and its labels.
std::string draw_step_axis(const Axis& x, std::size_t indent) {
  std::vector<std::string_view> cells(columns, "─");
  std::string labels;
  for (const double tick : x.ticks) {
    const int column = Canvas::column_of(x.place(tick));
    cells[column] = "┬";
    const std::string label = format_short(tick);
    const std::size_t middle = indent + 1 + column;
    if (middle <= labels.size() + label.size() / 2) continue;
    labels.resize(middle - label.size() / 2, ' ');
    labels += label;
  }
  std::string text = std::string(indent, ' ') + "└";
  for (const std::string_view cell : cells) text += cell;
  return fmt::format("{} steps\n{}\n", text, labels);
}

}  // namespace

std::string draw_text(const Chart& chart) {
  Range values;
  for (const Curve& curve : chart.curves) {
    for (const Point& point : curve.line) values.include(point.y);
  }
  if (values.low > values.high) return fmt::format("{}: no finite value to plot\n", chart.title);
  const Axis x = step_axis(chart.steps);
  const Axis y = value_axis(values);

  // Each tick falls on a row.
  const int gaps = static_cast<int>(y.ticks.size()) - 1;
  const auto rows_per_gap = static_cast<int>(std::lround(usual_rows / gaps));
  const int rows = gaps * rows_per_gap + 1;
  Canvas canvas(rows);
  const std::string legend = draw_curves(chart, x, y, canvas);

  std::size_t label_width = 0;
  for (const double tick : y.ticks) label_width = std::max(label_width, format_short(tick).size());
  std::string text = fmt::format("{}\n\n{}\n", chart.title, chart.y_label);
  for (int row = 0; row < rows; ++row) {
    const bool has_tick = row % rows_per_gap == 0;
    text += fmt::format("{:>{}} {}{}\n",
                        has_tick ? format_short(y.ticks[gaps - row / rows_per_gap]) : "",
                        label_width, has_tick ? "┤" : "│", canvas.row(row));
  }
  return text + draw_step_axis(x, label_width + 1) + std::string(label_width + 2, ' ') + legend +
         '\n';
}

}  // namespace motoric::train
