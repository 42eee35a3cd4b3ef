#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace motoric::openpi {

/// Between a robot's units and the model's, column by column. Nothing is clipped.
struct Scaling {
  /// y = (x − origin) / radius + at_origin
  std::vector<double> origins;
  std::vector<double> radii;
  double at_origin = 0;
  /// Some files are padded with columns that never vary. This counts those before them.
  std::size_t unpadded_size = 0;

  std::size_t size() const { return origins.size(); }
  /// A column that has no statistics stays as it is.
  double normalise(std::size_t column, double value) const;
  double restore(std::size_t column, double value) const;
};

struct Statistics {
  Scaling state;
  Scaling actions;
};

/// Reads a norm_stats.json. π0.5 takes the 1st and 99th percentiles to ±1, and π0 takes the mean
/// and the deviation to 0 and 1.
Statistics read_statistics(const std::filesystem::path& file, bool by_quantiles);
/// The same from the file's text, which `source` names in errors.
Statistics parse_statistics(std::string_view text, std::string_view source, bool by_quantiles);

/// Values of one width, row after row.
struct Table {
  std::vector<float> values;
  std::size_t width;
};

/// The text of a norm_stats.json for these.
std::string measure_statistics(const Table& states, const Table& actions);

}  // namespace motoric::openpi
