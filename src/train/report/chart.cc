#include "report/chart.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/text.h"

namespace motoric::train {
namespace {

constexpr std::size_t most_unsmoothed = 100;

/// The value at bin `middle` of the straight line that best fits the bins within `reach`, under a
/// triangular window. Unlike a moving mean, it neither lags nor flattens at the ends of a run.
double fit_line(const std::vector<Series::Bin>& bins, std::size_t middle, std::size_t reach) {
  // Σw, Σwx, Σwx², Σwy and Σwxy, with x counted from the middle.
  double w = 0, wx = 0, wxx = 0, wy = 0, wxy = 0;
  Range seen;
  const std::size_t end = std::min(middle + reach + 1, bins.size());
  for (std::size_t i = middle - std::min(middle, reach); i < end; ++i) {
    const double x = static_cast<double>(i) - static_cast<double>(middle);
    const double weight =
        (static_cast<double>(reach + 1) - std::abs(x)) * static_cast<double>(bins[i].count);
    w += weight;
    wx += weight * x;
    wxx += weight * x * x;
    wy += weight * bins[i].mean;
    wxy += weight * x * bins[i].mean;
    seen.include(bins[i].mean);
  }
  return std::clamp((wxx * wy - wx * wxy) / (w * wxx - wx * wx), seen.low, seen.high);
}

std::vector<Point> smooth(const std::vector<Series::Bin>& bins) {
  std::vector<Point> line(bins.size());
  for (std::size_t i = 0; i < bins.size(); ++i) {
    line[i] = {bins[i].steps, fit_line(bins, i, bins.size() / 25)};
  }
  return line;
}

/// The least of 1, 2 or 5 times a power of ten that cuts `span` into at most six.
double round_spacing(double span) {
  const double least = span / 6;
  const double power = std::pow(10, std::floor(std::log10(least)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= least) return factor * power;
  }
  return 10 * power;
}

/// `first` and `last` are whole numbers.
std::vector<double> multiples(double spacing, double first, double last) {
  std::vector<double> ticks;
  for (int i = 0; first + i <= last; ++i) ticks.push_back((first + i) * spacing);
  return ticks;
}

}  // namespace

void Range::include(double value) {
  low = std::min(low, value);
  high = std::max(high, value);
}

void Chart::add(std::string_view name, const Series& series) {
  const std::vector<Series::Bin>& bins = series.bins();
  if (bins.empty() && series.non_finite() == 0) return;
  Curve curve{printable(name)};
  if (series.non_finite() > 0) {
    curve.label += fmt::format(" ({} not finite)", format_count(series.non_finite()));
  }
  steps.include(series.last_steps());
  for (const Series::Bin& bin : bins) {
    steps.include(bin.steps);
    curve.line.push_back({bin.steps, bin.low});
    if (bin.high > bin.low) curve.line.push_back({bin.steps, bin.high});
  }
  if (bins.size() > most_unsmoothed) curve.raw = std::exchange(curve.line, smooth(bins));
  curves.push_back(std::move(curve));
}

Axis step_axis(Range steps) {
  const double high = std::max(steps.high, 1.0);
  // Only a run that carries on from far into another does not start at zero.
  const double low = steps.low > high / 2 && steps.low < high ? steps.low : 0;
  const double spacing = std::max(round_spacing(high - low), 1.0);
  return {low, high, multiples(spacing, std::ceil(low / spacing), std::floor(high / spacing))};
}

Axis value_axis(Range values) {
  if (values.low > values.high) values = {0, 1};
  const double size = std::max(std::abs(values.low), std::abs(values.high));
  if (values.high - values.low <= 1e-6 * size) {
    const double margin = size > 0 ? size / 10 : 1;
    values = {values.low - margin, values.high + margin};
  }
  const double spacing = round_spacing(values.high - values.low);
  // A value that passes a tick by less than can be seen does not add another.
  constexpr double slack = 0.01;
  const std::vector<double> ticks = multiples(spacing, std::floor(values.low / spacing + slack),
                                              std::ceil(values.high / spacing - slack));
  return {ticks.front(), ticks.back(), ticks};
}

std::string format_short(double value, int digits) {
  // Rounding comes first, so that 999,999 becomes 1M.
  double amount = parse_number(fmt::format("{:.{}g}", value, digits)).value_or(value);
  constexpr std::array suffixes{"", "k", "M", "B", "T"};
  std::size_t suffix = 0;
  if (std::abs(amount) < 1e15) {
    for (; std::abs(amount) >= 1000; ++suffix) amount /= 1000;
  }
  return fmt::format("{:.{}g}{}", amount, std::max(digits, 3), suffixes[suffix]);
}

}  // namespace motoric::train
