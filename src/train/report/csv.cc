#include "report/csv.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <iterator>

#include "core/text.h"

namespace motoric::train {
namespace {

/// The header's cells. An apostrophe keeps a spreadsheet from taking a name for a formula.
std::vector<std::string> headings(const std::vector<std::string>& columns) {
  std::vector<std::string> cells{"update", "steps"};
  for (const std::string& name : columns) {
    cells.push_back((name.find_first_of("=+-@ ") == 0 ? "'" : "") + printable(name));
  }
  return cells;
}

std::string quote(const std::string& cell) {
  if (cell.find_first_of(",;\"") == std::string::npos) return cell;
  std::string quoted = "\"";
  for (const char c : cell) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

void split_fields(std::string_view line, char separator, std::vector<std::string>& fields) {
  if (line.ends_with('\r')) line.remove_suffix(1);
  fields.assign(1, {});
  bool in_quotes = false;
  char previous = 0;
  for (const char c : line) {
    if (c == '"') {
      if (!in_quotes && previous == '"') fields.back() += c;
      in_quotes = !in_quotes;
    } else if (c == separator && !in_quotes) {
      fields.emplace_back();
    } else {
      fields.back() += c;
    }
    previous = c;
  }
}

/// Reads "nan" and "inf" too.
std::optional<float> parse_float(std::string& field) {
  std::ranges::replace(field, ',', '.');
  const std::string_view text = trim(field);
  const char* const last = text.data() + text.size();
  float value = 0;
  const auto [end, error] = std::from_chars(std::to_address(text.begin()), last, value);
  if (error != std::errc{} || end != last) return std::nullopt;
  return value;
}

}  // namespace

std::string format_csv_header(const std::vector<std::string>& columns) {
  std::vector<std::string> cells = headings(columns);
  std::ranges::transform(cells, cells.begin(), quote);
  return join(cells, ",") + '\n';
}

std::string format_csv_row(const CsvRow& row) {
  std::string line = fmt::format("{},{}", row.update, row.steps);
  for (const std::optional<float>& cell : row.cells) {
    line += ',';
    // The sign of a NaN differs among processors.
    if (cell) line += std::isnan(*cell) ? "nan" : fmt::format("{}", *cell);
  }
  return line + '\n';
}

CsvReader::CsvReader(const std::filesystem::path& path, const std::vector<std::string>& columns)
    : file_(path, std::ios::binary) {
  std::getline(file_, line_);
  has_our_header_ = file_.good() && line_ + '\n' == format_csv_header(columns);
  if (line_.starts_with("\xef\xbb\xbf")) line_.erase(0, 3);
  if (const std::size_t at = line_.find_first_of(",;\t"); at != std::string::npos) {
    separator_ = line_[at];
  }
  split_fields(line_, separator_, fields_);
  field_count_ = fields_.size();
  for (const std::string& heading : headings(columns)) {
    places_.push_back(std::ranges::find(fields_, heading) - fields_.begin());
  }
}

std::optional<CsvReader::Line> CsvReader::next() {
  if (!std::getline(file_, line_)) return std::nullopt;
  const bool is_ended = !file_.eof();
  return Line{parse_row(), is_ended, line_.size() + (is_ended ? 1 : 0)};
}

std::optional<CsvRow> CsvReader::parse_row() {
  split_fields(line_, separator_, fields_);
  if (fields_.size() != field_count_) return std::nullopt;
  fields_.emplace_back();  // stands for each column that the file lacks
  const std::optional<std::uint64_t> update = parse_digits(trim(fields_[places_[0]]));
  const std::optional<std::uint64_t> steps = parse_digits(trim(fields_[places_[1]]));
  if (!update || !steps) return std::nullopt;
  CsvRow row{*update, *steps, std::vector<std::optional<float>>(places_.size() - 2)};
  for (std::size_t column = 0; column < row.cells.size(); ++column) {
    std::string& field = fields_[places_[column + 2]];
    if (field.empty()) continue;
    row.cells[column] = parse_float(field);
    if (!row.cells[column]) return std::nullopt;
  }
  return row;
}

}  // namespace motoric::train
