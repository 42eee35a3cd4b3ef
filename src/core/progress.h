#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace motoric {

/// The last line of standard error, redrawn in place. It draws nothing unless that is a terminal,
/// and is wiped when the object goes.
class LiveLine {
 public:
  using Clock = std::chrono::steady_clock;

  LiveLine();
  LiveLine(const LiveLine&) = delete;
  LiveLine& operator=(const LiveLine&) = delete;
  ~LiveLine() { wipe(); }

  /// How many characters fit.
  static std::size_t columns();

  bool on_terminal() const { return on_terminal_; }
  bool is_drawn() const { return drawn_; }
  /// On a terminal, and a moment after the last drawing or the construction.
  bool is_due() const;
  void draw(std::string text);
  /// Prints a lasting line, and below it this one as it was.
  void print_above(std::string_view line);
  void wipe();

 private:
  void write_text() const;

  std::string text_;
  bool on_terminal_;
  bool drawn_ = false;
  Clock::time_point last_drawn_ = Clock::now();
};

/// A bar on standard error, for work that is measured in bytes. It appears only on a terminal, and
/// only once the work has lasted a moment. It is wiped when the object goes.
class ProgressBar {
 public:
  ProgressBar(std::string label, std::uint64_t total_bytes);

  void advance(std::uint64_t bytes);
  /// Frees the line for a message. The next `advance` draws the bar again.
  void wipe() { line_.wipe(); }

 private:
  std::string label_;
  std::uint64_t total_;
  std::uint64_t done_ = 0;
  LiveLine line_;
  LiveLine::Clock::time_point start_ = LiveLine::Clock::now();
};

/// "[#####-----]", with `cells` characters between the brackets.
std::string format_bar(std::uint64_t done, std::uint64_t total, std::size_t cells);

/// "converting [#####-----]  50% of 1.6 GiB, 4 s left", in at most `columns` characters.
std::string format_progress(std::string_view label, std::uint64_t done, std::uint64_t total,
                            double seconds, std::size_t columns);

}  // namespace motoric
