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

std::size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

ProgressBar::ProgressBar(std::string label, std::uint64_t total_bytes)
    : label_(std::move(label)), total_(total_bytes), on_terminal_(isatty(STDERR_FILENO) != 0) {}

void ProgressBar::advance(std::uint64_t bytes) {
  done_ += bytes;
  if (!on_terminal_) return;
  const Clock::time_point now = Clock::now();
  if (now - last_drawn_ < pause) return;
  last_drawn_ = now;
  drawn_ = true;
  const double seconds = std::chrono::duration<double>(now - start_).count();
  // The last column stays free, since some terminals wrap on filling it.
  const std::string line = format_progress(label_, done_, total_, seconds, terminal_columns() - 1);
  std::fputs(("\r" + line + "\x1b[K").c_str(), stderr);
}

void ProgressBar::wipe() {
  if (drawn_) std::fputs("\r\x1b[K", stderr);
  drawn_ = false;
}

std::string format_progress(std::string_view label, std::uint64_t done, std::uint64_t total,
                            double seconds, std::size_t columns) {
  constexpr std::size_t cells = 24;
  const double part = done >= total ? 1 : static_cast<double>(done) / static_cast<double>(total);
  const auto full = static_cast<std::size_t>(part * cells);
  std::string line =
      fmt::format("{} [{}{}] {:3.0f}% of {}", label, std::string(full, '#'),
                  std::string(cells - full, '-'), std::floor(100 * part), format_bytes(total));
  if (part > 0) line += fmt::format(", {:.0f} s left", std::ceil(seconds * (1 - part) / part));
  return line.substr(0, columns);
}

}  // namespace motoric
