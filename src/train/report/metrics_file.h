#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "report/append_file.h"
#include "report/csv.h"
#include "report/series.h"

namespace motoric::train {

/// A run's metrics.csv, with a thinned copy of each column in memory.
///
/// A file that only we have written is cut back in place. Any other is kept under a new name, with
/// a note, and whatever can be read of it starts the new one.
class MetricsFile {
 public:
  /// Keeps the rows up to `last_update`, or none if that is absent.
  MetricsFile(std::filesystem::path path, std::vector<std::string> columns,
              std::optional<std::uint64_t> last_update);

  const std::vector<std::string>& columns() const { return columns_; }
  const Series& series(std::size_t column) const { return series_[column]; }

  void append(const CsvRow& row);
  void sync();

 private:
  void open();
  /// Plots the rows to keep and gives their end, unless the file is not as we left it.
  std::optional<std::uint64_t> replay();
  /// Replaces the file with one of ours.
  void rewrite();
  void plot(const CsvRow& row);
  bool keeps(const CsvRow& row) const { return last_update_ && row.update <= *last_update_; }

  std::filesystem::path path_;
  std::vector<std::string> columns_;
  std::optional<std::uint64_t> last_update_;
  std::vector<Series> series_;
  std::optional<AppendFile> file_;
};

}  // namespace motoric::train
