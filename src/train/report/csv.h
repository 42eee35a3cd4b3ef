#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <vector>

/// The format of metrics.csv: "update,steps," and a column for each metric.

namespace motoric::train {

struct CsvRow {
  std::uint64_t update;
  std::uint64_t steps;
  std::vector<std::optional<float>> cells;  ///< one for each column
};

/// Each gives a line with its line feed. Numbers are the shortest that read back as the same float.
std::string format_csv_header(const std::vector<std::string>& columns);
std::string format_csv_row(const CsvRow& row);

/// Reads the file line by line, as we write it or as a spreadsheet saves it: with a byte-order
/// mark, CRLF, quotes, semicolons or tabs, and decimal commas. Columns are found by name.
class CsvReader {
 public:
  struct Line {
    std::optional<CsvRow> row;  ///< nothing if the line is not one
    bool is_ended;              ///< by a line feed
    std::size_t bytes;
  };

  CsvReader(const std::filesystem::path& path, const std::vector<std::string>& columns);

  /// Whether the header is, byte for byte, the one that we would write.
  bool has_our_header() const { return has_our_header_; }
  std::optional<Line> next();

 private:
  std::optional<CsvRow> parse_row();

  std::ifstream file_;
  std::string line_;
  std::vector<std::string> fields_;
  bool has_our_header_;
  char separator_ = ',';
  std::size_t field_count_;
  /// The field that holds the update, the steps, and then each column; `field_count_` if none does.
  std::vector<std::size_t> places_;
};

}  // namespace motoric::train
