#include "robot/height_map.h"

#include <cmath>

#include "core/error.h"
#include "core/text.h"

namespace motoric::robot {
namespace {

constexpr std::size_t max_ground_points = 100'000;

/// One coordinate, or evenly spaced ones with both ends included.
Values read_axis(const Field& axis) {
  if (axis.is_list()) {
    axis.refuse("found a list; write one number, or a range: {from: -0.5, to: 0.5, count: 11}");
  }
  if (!axis.is_map()) return {axis.number()};
  axis.allow_keys({"from", "to", "count"});
  const double from = axis.at("from").number();
  const double to = axis.at("to").number();
  Values places(axis.at("count").count(2, max_ground_points));
  for (std::size_t i = 0; i < places.size(); ++i) {
    places[i] =
        std::lerp(from, to, static_cast<double>(i) / static_cast<double>(places.size() - 1));
  }
  return places;
}

// Frameworks differ, and a wrong order gives no error, only a worse policy. So it has no default.
bool x_runs_fastest(const Field& term, bool order_matters) {
  const std::optional<Field> fastest = term.find("fastest");
  if (!fastest && order_matters) {
    term.refuse(
        "a grid needs its order; add `fastest: x` if x changes first, or else `fastest: y`");
  }
  return !fastest || fastest->word({"x", "y"}) == 0;
}

double yaw(const BaseState& base) {
  const auto [w, x, y, z] = base.orientation;
  return std::atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z));
}

}  // namespace

Source read_height_map(const TermContext& context) {
  const Values xs = read_axis(context.term.at("x"));
  const Values ys = read_axis(context.term.at("y"));
  const bool x_first = x_runs_fastest(context.term, xs.size() > 1 && ys.size() > 1);

  const std::size_t first = context.ground_points.size();
  const std::size_t size = xs.size() * ys.size();
  if (first + size > max_ground_points) {
    context.term.refuse(
        fmt::format("the height maps have {} points, and the limit is {}; use fewer",
                    format_count(first + size), format_count(max_ground_points)));
  }
  for (std::size_t i = 0; i < size; ++i) {
    context.ground_points.push_back(x_first ? GroundPoint{xs[i % xs.size()], ys[i / xs.size()]}
                                            : GroundPoint{xs[i / ys.size()], ys[i % ys.size()]});
  }
  return {size,
          [first](const Readings& readings, const Memory&, std::span<double> out) {
            for (std::size_t i = 0; i < out.size(); ++i) {
              out[i] = readings.base.position[2] - readings.ground_height[first + i];
            }
          },
          ObservationPart::Kind::height_map, x_first ? xs.size() : ys.size()};
}

YawFrame::YawFrame(const BaseState& base) noexcept
    : origin_{base.position[0], base.position[1]},
      cos_(std::cos(yaw(base))),
      sin_(std::sin(yaw(base))) {}

}  // namespace motoric::robot
