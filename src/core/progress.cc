#include "core/progress.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "core/error.h"
#include "core/text.h"

namespace motoric {
namespace {

constexpr std::chrono::milliseconds pause{100};

double part_done(std::uint64_t done, std::uint64_t total) {
  return done >= total ? 1 : static_cast<double>(done) / static_cast<double>(total);
}

}  // namespace

LiveLine::LiveLine() : on_terminal_(isatty(STDERR_FILENO) != 0) {}

std::size_t LiveLine::columns() {
  winsize size{};
  const bool is_known = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
  // The last column stays free, since some terminals wrap on filling it.
  return (is_known ? size.ws_col : 80) - 1;
}

bool LiveLine::is_due() const { return on_terminal_ && Clock::now() - last_drawn_ >= pause; }

void LiveLine::draw(std::string text) {
  if (!on_terminal_) return;
  last_drawn_ = Clock::now();
  drawn_ = true;
  text_ = std::move(text);
  write_text();
}

void LiveLine::print_above(std::string_view line) {
  std::fputs(fmt::format("{}{}\n", drawn_ ? "\r\x1b[K" : "", line).c_str(), stderr);
  if (drawn_) write_text();
}

void LiveLine::write_text() const {
  std::fputs(fmt::format("\r{:.{}}\x1b[K", text_, columns()).c_str(), stderr);
}

void LiveLine::wipe() {
  if (drawn_) std::fputs("\r\x1b[K", stderr);
  drawn_ = false;
}

ProgressBar::ProgressBar(std::string label, std::uint64_t total_bytes)
    : label_(std::move(label)), total_(total_bytes) {}

void ProgressBar::advance(std::uint64_t bytes) {
  done_ += bytes;
  if (!line_.is_due()) return;
  const double seconds = std::chrono::duration<double>(LiveLine::Clock::now() - start_).count();
  line_.draw(format_progress(label_, done_, total_, seconds, LiveLine::columns()));
}

std::string format_bar(std::uint64_t done, std::uint64_t total, std::size_t cells) {
  const auto full = static_cast<std::size_t>(part_done(done, total) * static_cast<double>(cells));
  return fmt::format("[{}{}]", std::string(full, '#'), std::string(cells - full, '-'));
}

std::string format_progress(std::string_view label, std::uint64_t done, std::uint64_t total,
                            double seconds, std::size_t columns) {
  const double part = part_done(done, total);
  std::string line = fmt::format("{} {} {:3.0f}% of {}", label, format_bar(done, total, 24),
                                 std::floor(100 * part), format_bytes(total));
  if (part > 0) line += fmt::format(", {:.0f} s left", std::ceil(seconds * (1 - part) / part));
  return line.substr(0, columns);
}

}  // namespace motoric
