#include "report/metrics_file.h"

#include <unistd.h>

#include "checkpoint/io/disk.h"
#include "core/error.h"
#include "core/file.h"
#include "core/text.h"

namespace motoric::train {
namespace {

namespace fs = std::filesystem;

/// Renames metrics.csv to the first free name of metrics.old-1.csv, metrics.old-2.csv, ...
fs::path set_aside(const fs::path& path) {
  for (int number = 1;; ++number) {
    fs::path aside = fs::path(path).replace_extension(fmt::format("old-{}.csv", number));
    if (fs::exists(fs::symlink_status(aside))) continue;
    if (rename(path.c_str(), aside.c_str()) != 0) fail_to_write(aside);
    return aside;
  }
}

}  // namespace

MetricsFile::MetricsFile(fs::path path, std::vector<std::string> columns,
                         std::optional<std::uint64_t> last_update)
    : path_(std::move(path)), columns_(std::move(columns)), last_update_(last_update) {
  open();
}

void MetricsFile::append(const CsvRow& row) {
  if (last_update_ && row.update < *last_update_) {
    fail("{}: update {} cannot follow update {}", path_.string(), row.update, *last_update_);
  }
  if (file_->was_disturbed()) {
    print_note(fmt::format("{} was changed during the run, and may lack rows; work on a copy",
                           path_.string()));
    open();
  }
  file_->append(format_csv_row(row));
  last_update_ = row.update;
  plot(row);
}

void MetricsFile::sync() { file_->sync(); }

void MetricsFile::open() {
  std::optional<std::uint64_t> end = replay();
  if (!end) {
    rewrite();
    end = replay();
  }
  if (!end) fail("{}: does not read back as written; check its disk", path_.string());
  file_.emplace(path_, *end);
}

std::optional<std::uint64_t> MetricsFile::replay() {
  series_.assign(columns_.size(), {});
  if (access(path_.c_str(), R_OK | W_OK) != 0) return std::nullopt;
  CsvReader reader(path_, columns_);
  if (!reader.has_our_header()) return std::nullopt;
  std::uint64_t end = format_csv_header(columns_).size();
  std::uint64_t previous = 0;
  while (const std::optional<CsvReader::Line> line = reader.next()) {
    const bool is_kept = line->row && keeps(*line->row);
    // A kill tears only a row that came after the checkpoint.
    if (!line->is_ended && !is_kept) break;
    if (!line->is_ended || !line->row || line->row->update < previous) return std::nullopt;
    previous = line->row->update;
    if (!is_kept) continue;
    end += line->bytes;
    plot(*line->row);
  }
  return end;
}

void MetricsFile::rewrite() {
  OutputFile output(path_);
  std::ofstream draft(output.draft(), std::ios::binary);
  draft << format_csv_header(columns_);
  std::uint64_t rows = 0;
  std::uint64_t previous = 0;
  CsvReader reader(path_, columns_);
  while (const std::optional<CsvReader::Line> line = reader.next()) {
    // Some spreadsheets leave the last line open; in a file of ours, it may have lost digits.
    if (!line->is_ended && reader.has_our_header()) break;
    if (!line->row || !keeps(*line->row) || line->row->update < previous) continue;
    previous = line->row->update;
    draft << format_csv_row(*line->row);
    ++rows;
  }
  draft.close();
  if (!draft) fail_to_write(path_);
  flush(output.draft());

  if (fs::exists(path_) && !fs::is_empty(path_)) {
    print_note(fmt::format(
        "{} was edited or has other columns, so it is kept as {}; the new one carries over {} of "
        "its rows",
        path_.string(), set_aside(path_).filename().string(), format_count(rows)));
  } else if (last_update_) {
    print_note(fmt::format("{} is missing or empty; the new one starts after update {}",
                           path_.string(), *last_update_));
  }
  output.commit();
  flush(path_.parent_path());
}

void MetricsFile::plot(const CsvRow& row) {
  for (std::size_t column = 0; column < row.cells.size(); ++column) {
    if (row.cells[column]) series_[column].add(static_cast<double>(row.steps), *row.cells[column]);
  }
}

}  // namespace motoric::train
