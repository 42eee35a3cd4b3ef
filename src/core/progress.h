#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace motoric {

/// A bar on standard error, for work that is measured in bytes. It appears only on a terminal, and
/// only once the work has lasted a moment. It is wiped when the object goes.
class ProgressBar {
 public:
  ProgressBar(std::string label, std::uint64_t total_bytes);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { wipe(); }

  void advance(std::uint64_t bytes);
  /// Frees the line for a message. The next `advance` draws the bar again.
  void wipe();

 private:
  using Clock = std::chrono::steady_clock;

  std::string label_;
  std::uint64_t total_;
  std::uint64_t done_ = 0;
  bool on_terminal_;
  bool drawn_ = false;
  Clock::time_point start_ = Clock::now();
  Clock::time_point last_drawn_ = start_;
};

/// "converting [#####-----]  50% of 1.6 GiB, 4 s left", in at most `columns` characters.
std::string format_progress(std::string_view label, std::uint64_t done, std::uint64_t total,
                            double seconds, std::size_t columns);

}  // namespace motoric
