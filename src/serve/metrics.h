#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace motoric::serve {

/// What a server has done. One thread keeps it.
struct Metrics {
  /// In seconds.
  static constexpr std::array bounds{1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03,
                                     0.1,  0.3,  1.0,  3.0,  10.0, 30.0};

  std::uint64_t connections = 0;  ///< that are open
  std::uint64_t queued = 0;       ///< requests that wait, or are being answered
  std::uint64_t buffered_bytes = 0;
  std::uint64_t answered = 0;
  std::uint64_t failed = 0;
  std::uint64_t batches = 0;
  /// By a fixed word for the reason.
  std::map<std::string_view, std::uint64_t> refusals;
  std::array<std::uint64_t, bounds.size() + 1> durations{};
  double total_seconds = 0;

  /// From a request's last byte to its reply.
  void add_duration(double seconds);
  /// In Prometheus's text format.
  std::string text() const;
};

}  // namespace motoric::serve
