#include "openpi/statistics.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "core/error.h"
#include "core/json.h"

namespace motoric::openpi {
namespace {

constexpr double least_spread = 1e-6;

Scaling read_scaling(const Json& document, const std::filesystem::path& file, std::string_view key,
                     bool by_quantiles) {
  const auto refuse = [&](std::string_view problem) {
    fail("{}: norm_stats/{}{}; make the file again with openpi's compute_norm_stats.py",
         file.string(), key, problem);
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

}  // namespace

double Scaling::normalise(std::size_t column, double value) const {
  return column < size() ? (value - origins[column]) / radii[column] + at_origin : value;
}

double Scaling::restore(std::size_t column, double value) const {
  return column < size() ? (value - at_origin) * radii[column] + origins[column] : value;
}

Statistics read_statistics(const std::filesystem::path& file, bool by_quantiles) {
  const Json document = read_json_file(file);
  return {read_scaling(document, file, "state", by_quantiles),
          read_scaling(document, file, "actions", by_quantiles)};
}

}  // namespace motoric::openpi
