#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "report/metrics.h"

namespace motoric::train {

class EventLog;
class MetricsFile;

/// The record of a run in its folder: metrics.csv, TensorBoard events and curve.svg.
class Log {
 public:
  /// `columns` names every metric that the run may report; a row may lack any. If the folder has a
  /// log already, the rows after `last_update` (all, if it is absent) and a torn last line are
  /// dropped, so that a resumed run ends with the same metrics.csv as an unbroken one.
  Log(const std::filesystem::path& folder, std::vector<std::string> columns,
      std::optional<std::uint64_t> last_update);
  ~Log();

  /// `timings` differ from run to run, so only the events get them. Updates must not go back.
  void append(const Row& row, const Metrics& timings);
  /// Returns once all rows are on the disk. It must come before each checkpoint.
  void sync();
  /// Writes curve.svg, with these columns over the whole run, and returns the same chart as text.
  std::string plot(const std::vector<std::string>& names, std::string_view y_label,
                   std::string_view title) const;

 private:
  std::size_t column_of(const std::string& name) const;

  std::filesystem::path folder_;
  std::unique_ptr<MetricsFile> table_;
  std::unique_ptr<EventLog> events_;
};

}  // namespace motoric::train
