#include "report/chart.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace motoric::train {
namespace {

constexpr double width = 800;
constexpr double margin = 28;
constexpr double plot_height = 300;
constexpr double letter_width = 7.6;  // a generous mean, at 13 px
constexpr double legend_row = 20;

// These stand out from both backgrounds.
constexpr std::array colours{"#2f81f7", "#e8710a", "#1a9e6f", "#c061cb", "#d9455f", "#8b8f1a"};

// The picture has its own background, since a page's theme need not be the system's.
constexpr std::string_view style = R"(<style>
text { font: 13px system-ui, "Segoe UI", Helvetica, Arial, "DejaVu Sans", sans-serif; fill: #59636e }
.title { font-size: 17px; font-weight: 600; fill: #1f2328 }
.card { fill: #fff; stroke: #d1d9e0 }
.grid { stroke: #8b949e; stroke-opacity: .22 }
.axis { stroke: #8b949e }
.marker { stroke: #fff; stroke-width: 1.5 }
polyline { fill: none; stroke-width: 2.2; stroke-linejoin: round; stroke-linecap: round }
.raw { stroke-width: 1; stroke-opacity: .25 }
@media (prefers-color-scheme: dark) {
  text { fill: #9198a1 }
  .title { fill: #f0f6fc }
  .card { fill: #0d1117; stroke: #3d444d }
  .marker { stroke: #0d1117 }
}
</style>
)";

std::string escape(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    escaped += c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : std::string(1, c);
  }
  return escaped;
}

double width_of(std::string_view text) { return letter_width * static_cast<double>(text.size()); }

std::string text(Point at, std::string_view anchor, std::string_view words,
                 std::string_view attributes = "") {
  return fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}'{}>{}</text>\n", at.x, at.y,
                     anchor, attributes, escape(words));
}

std::string rule(std::string_view kind, Point from, Point to) {
  return fmt::format("<path class='{}' d='M{:.1f} {:.1f}L{:.1f} {:.1f}'/>\n", kind, from.x, from.y,
                     to.x, to.y);
}

std::string polyline(std::string_view kind, std::string_view colour,
                     const std::vector<Point>& points) {
  if (points.size() < 2) return {};
  std::string svg = fmt::format("<polyline class='{}' stroke='{}' points='", kind, colour);
  for (const Point& point : points) svg += fmt::format("{:.1f},{:.1f} ", point.x, point.y);
  return svg + "'/>\n";
}

std::string marker(std::string_view colour, Point at) {
  return fmt::format("<circle class='marker' fill='{}' cx='{:.1f}' cy='{:.1f}' r='4'/>\n", colour,
                     at.x, at.y);
}

std::string_view colour_of(std::size_t curve) { return colours[curve % colours.size()]; }

/// Moves `y` down by the rows that it adds.
std::string draw_legend(const Chart& chart, double& y) {
  std::string svg;
  double x = margin;
  for (std::size_t i = 0; i < chart.curves.size(); ++i) {
    const Curve& curve = chart.curves[i];
    const double length = 26 + width_of(curve.label);
    if (x > margin && x + length > width - margin) {
      x = margin;
      y += legend_row;
    }
    svg += polyline("line", colour_of(i), {{x + 1, y - 4}, {x + 19, y - 4}});
    if (curve.has_markers()) svg += marker(colour_of(i), {x + 10, y - 4});
    svg += text({x + 26, y}, "start", curve.label);
    x += length + 16;
  }
  return svg;
}

/// The area in which the curves lie.
struct Frame {
  Axis x;
  Axis y;
  double left;
  double bottom;
  double right = width - margin - 8;

  Point place(Point point) const {
    return {left + x.place(point.x) * (right - left), bottom - y.place(point.y) * plot_height};
  }
  std::vector<Point> place(std::vector<Point> points) const {
    for (Point& point : points) point = place(point);
    return points;
  }
};

Frame fit_frame(const Chart& chart, double top) {
  Range values;
  for (const Curve& curve : chart.curves) {
    for (const Point& point : curve.raw.empty() ? curve.line : curve.raw) values.include(point.y);
  }
  const Axis y = value_axis(values);
  double labels = 0;
  for (const double tick : y.ticks) labels = std::max(labels, width_of(format_short(tick)));
  return {step_axis(chart.steps), y, margin + 34 + labels, top + plot_height};
}

std::string draw_axes(const Frame& frame, std::string_view y_label) {
  std::string svg;
  for (const double tick : frame.y.ticks) {
    const Point at = frame.place(Point{frame.x.low, tick});
    svg += rule(tick == frame.y.low ? "axis" : "grid", at, {frame.right, at.y});
    svg += text({at.x - 10, at.y + 4.5}, "end", format_short(tick));
  }
  for (const double tick : frame.x.ticks) {
    const Point at = frame.place(Point{tick, frame.y.low});
    svg += rule("axis", at, {at.x, at.y + 5});
    svg += text({at.x, at.y + 21}, "middle", format_short(tick));
  }
  svg += text({(frame.left + frame.right) / 2, frame.bottom + 44}, "middle", "steps");
  return svg + text({plot_height / 2 - frame.bottom, margin + 10}, "middle", y_label,
                    " transform='rotate(-90)'");
}

/// Raw lines lie under all smoothed ones, and those with markers on top.
std::string draw_curves(const Chart& chart, const Frame& frame) {
  std::string raw;
  std::string plain;
  std::string marked;
  for (std::size_t i = 0; i < chart.curves.size(); ++i) {
    const Curve& curve = chart.curves[i];
    const std::vector<Point> line = frame.place(curve.line);
    raw += polyline("raw", colour_of(i), frame.place(curve.raw));
    (curve.has_markers() ? marked : plain) += polyline("line", colour_of(i), line);
    if (!curve.has_markers()) continue;
    for (const Point& point : line) marked += marker(colour_of(i), point);
  }
  return raw + plain + marked;
}

}  // namespace

std::string draw_svg(const Chart& chart) {
  double legend_y = 64;
  const std::string legend = draw_legend(chart, legend_y);
  const Frame frame = fit_frame(chart, legend_y + 26);
  return fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' "
      "role='img'>\n<title>{2}</title>\n{3}"
      "<rect class='card' x='.5' y='.5' width='{4}' height='{5}' rx='8'/>\n{6}</svg>\n",
      width, frame.bottom + 64, escape(chart.title), style, width - 1, frame.bottom + 63,
      text({margin, 38}, "start", chart.title, " class='title'") + legend +
          draw_axes(frame, chart.y_label) + draw_curves(chart, frame));
}

}  // namespace motoric::train
