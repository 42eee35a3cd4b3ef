#include "report/log.h"

#include <algorithm>
#include <fstream>
#include <set>

#include "checkpoint/io/disk.h"
#include "core/error.h"
#include "core/file.h"
#include "core/text.h"
#include "report/chart.h"
#include "report/event_log.h"
#include "report/metrics_file.h"

namespace motoric::train {

Log::Log(const std::filesystem::path& folder, std::vector<std::string> columns,
         std::optional<std::uint64_t> last_update)
    : folder_(folder) {
  std::set<std::string_view> seen{"update", "steps"};
  for (const std::string& name : columns) {
    if (!seen.insert(name).second) {
      fail("{}: two columns of the log are named '{}'; rename one", folder.string(), name);
    }
  }
  ensure_folder(folder);
  table_ = std::make_unique<MetricsFile>(folder / "metrics.csv", std::move(columns), last_update);
  events_ = std::make_unique<EventLog>(folder, last_update);
}

Log::~Log() = default;

void Log::append(const Row& row, const Metrics& timings) {
  CsvRow line{row.update, row.steps, std::vector<std::optional<float>>(table_->columns().size())};
  for (const auto& [name, value] : row.metrics) {
    std::optional<float>& cell = line.cells[column_of(name)];
    if (cell) fail("{}: update {} reports '{}' twice", folder_.string(), row.update, name);
    cell = static_cast<float>(value);
  }
  table_->append(line);
  events_->append(row, timings);
}

void Log::sync() {
  table_->sync();
  events_->sync();
}

std::string Log::plot(const std::vector<std::string>& names, std::string_view y_label,
                      std::string_view title) const {
  Chart chart{printable(title), printable(y_label)};
  for (const std::string& name : names) chart.add(name, table_->series(column_of(name)));

  OutputFile output(folder_ / "curve.svg");
  std::ofstream draft(output.draft(), std::ios::binary);
  draft << draw_svg(chart);
  draft.close();
  if (!draft) fail_to_write(output.path());
  flush(output.draft());
  output.commit();
  return draw_text(chart);
}

std::size_t Log::column_of(const std::string& name) const {
  const std::vector<std::string>& columns = table_->columns();
  const auto found = std::ranges::find(columns, name);
  if (found == columns.end()) {
    fail("{}: the log has no column '{}'; {}", folder_.string(), name, suggest(name, columns));
  }
  return found - columns.begin();
}

}  // namespace motoric::train
