#include "report/status_line.h"

#include <fmt/core.h>

#include <cmath>
#include <limits>

#include "core/text.h"
#include "report/chart.h"

namespace motoric::train {
namespace {

constexpr std::chrono::seconds plain_pause{30};

std::string format_duration(double seconds) {
  const auto whole = static_cast<std::uint64_t>(std::ceil(std::min(seconds, 1e15)));
  if (whole < 60) return fmt::format("{}s", whole);
  if (whole < 3600) return fmt::format("{}m {:02}s", whole / 60, whole % 60);
  return fmt::format("{}h {:02}m", whole / 3600, whole / 60 % 60);
}

}  // namespace

StatusLine::StatusLine(std::uint64_t first_update, std::uint64_t last_update,
                       std::uint64_t steps_per_update)
    : first_update_(first_update), last_update_(last_update), steps_per_update_(steps_per_update) {}

void StatusLine::show(const Row& row, const Metrics& highlights) {
  const Clock::time_point now = Clock::now();
  if (row.update <= first_update_) start_ = now;
  const bool is_due = line_.on_terminal() ? line_.is_due() || !line_.is_drawn()
                                          : !last_printed_ || now - *last_printed_ >= plain_pause;
  if (!is_due && row.update < last_update_) return;

  Status status{row.update, last_update_, row.steps, steps_per_update_, std::nullopt, highlights};
  if (row.update > first_update_ && now > start_) {
    status.seconds_per_update = std::chrono::duration<double>(now - start_).count() /
                                static_cast<double>(row.update - first_update_);
  }
  if (line_.on_terminal()) {
    line_.draw(format_status(status, LiveLine::columns()));
  } else {
    line_.print_above(format_status(status, std::numeric_limits<std::size_t>::max()));
    last_printed_ = now;
  }
}

void StatusLine::print(std::string_view line) { line_.print_above(printable_lines(line)); }

std::string format_status(const Status& status, std::size_t columns) {
  std::vector<std::string> parts{format_short(static_cast<double>(status.steps), 3) + " steps"};
  if (const std::optional<double> pace = status.seconds_per_update) {
    parts.push_back(format_short(static_cast<double>(status.steps_per_update) / *pace, 3) + "/s");
    if (status.update < status.last_update) {
      const auto updates_left = static_cast<double>(status.last_update - status.update);
      parts.push_back(format_duration(*pace * updates_left) + " left");
    }
  }
  for (const auto& [name, value] : status.highlights) {
    parts.push_back(fmt::format("{} {}", printable(name), format_short(value, 4)));
  }

  std::string line = fmt::format("{}/{}", status.update, status.last_update);
  if (columns >= 60) {
    line.insert(0, format_bar(status.update, status.last_update, columns >= 110 ? 20 : 10) + ' ');
  }
  for (const std::string& part : parts) {
    if (line.size() + 2 + part.size() > columns) break;
    line += "  " + part;
  }
  return line.size() <= columns ? line : "";
}

}  // namespace motoric::train
