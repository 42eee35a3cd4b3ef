#include "openpi/statistics.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/error.h"
#include "core/json.h"

namespace motoric::openpi {
namespace {

constexpr double least_spread = 1e-6;

Scaling read_scaling(const Json& document, std::string_view source, std::string_view key,
                     bool by_quantiles) {
  const auto refuse = [&](std::string_view problem) {
    fail("{}: norm_stats/{}{}; make the file again with openpi's compute_norm_stats.py", source,
         key, problem);
  };
  const auto list = [&](std::string_view name) {
    const Json::json_pointer place(fmt::format("/norm_stats/{}/{}", key, name));
    const Json found = document.contains(place) ? document.at(place) : Json();
    if (!found.is_array() || found.empty() || !std::ranges::all_of(found, &Json::is_number))
      refuse(fmt::format("/{} is not a list of finite numbers, which this policy needs", name));
    return found.get<std::vector<double>>();
  };
  const std::vector<double> first = list(by_quantiles ? "q01" : "mean");
  const std::vector<double> second = list(by_quantiles ? "q99" : "std");
  if (first.size() != second.size()) refuse(" has lists of different lengths");

  Scaling scaling{first, {}, by_quantiles ? -1.0 : 0.0};
  for (std::size_t i = 0; i < first.size(); ++i) {
    const double spread = by_quantiles ? second[i] - first[i] : second[i];
    if (spread < 0) refuse(fmt::format(" has a negative spread in column {}", i));
    if (spread > 0) scaling.unpadded_size = i + 1;
    scaling.radii.push_back((spread + least_spread) / (by_quantiles ? 2 : 1));
  }
  return scaling;
}

Json measure(const Table& table) {
  Json found;
  std::vector<double> column(table.values.size() / table.width);
  const auto count = static_cast<double>(column.size());
  for (std::size_t j = 0; j < table.width; ++j) {
    for (std::size_t i = 0; i < column.size(); ++i) column[i] = table.values[i * table.width + j];
    std::ranges::sort(column);
    const double mean = std::accumulate(column.begin(), column.end(), 0.0) / count;
    double variance = 0;
    for (const double x : column) variance += (x - mean) * (x - mean) / count;
    // A column that seldom changes, such as a gripper's, would be scaled up a millionfold.
    std::size_t tail = column.size() / 100;
    if (column[tail] == column[column.size() - 1 - tail]) tail = 0;
    found["mean"].push_back(mean);
    found["std"].push_back(std::sqrt(variance));
    found["q01"].push_back(column[tail]);
    found["q99"].push_back(column[column.size() - 1 - tail]);
  }
  return found;
}

Statistics read_both(const Json& document, std::string_view source, bool by_quantiles) {
  return {read_scaling(document, source, "state", by_quantiles),
          read_scaling(document, source, "actions", by_quantiles)};
}

}  // namespace

double Scaling::normalise(std::size_t column, double value) const {
  return column < size() ? (value - origins[column]) / radii[column] + at_origin : value;
}

double Scaling::restore(std::size_t column, double value) const {
  return column < size() ? (value - at_origin) * radii[column] + origins[column] : value;
}

Statistics read_statistics(const std::filesystem::path& file, bool by_quantiles) {
  return read_both(read_json_file(file), file.string(), by_quantiles);
}

Statistics parse_statistics(std::string_view text, std::string_view source, bool by_quantiles) {
  return read_both(parse_json(text, source), source, by_quantiles);
}

std::string measure_statistics(const Table& states, const Table& actions) {
  Json document;
  document["norm_stats"] = {{"state", measure(states)}, {"actions", measure(actions)}};
  return document.dump(2) + "\n";
}

}  // namespace motoric::openpi
