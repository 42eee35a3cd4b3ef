#pragma once

#include <optional>

#include "motoric/policy.h"

namespace motoric::controller {

struct ReplayOptions {
  /// If empty, each step runs through the policy that the log names for it.
  std::string location;
  /// Its entry, if any, and its settings win over the log's.
  PolicyOptions policy;
  std::size_t threads = 1;
  /// The most by which two actions may differ. At 0, they must have the same bits.
  double tolerance = 0;
};

struct Replay {
  struct Difference {
    std::uint64_t step;
    double seconds;  ///< since the log began
    std::size_t element;
    float logged;
    float replayed;
  };

  std::uint64_t compared = 0;
  std::uint64_t lost = 0;       ///< steps that the log lacks
  std::uint64_t unchecked = 0;  ///< that depend on those
  std::uint64_t differing = 0;
  std::optional<Difference> first;
  double largest = 0;
  bool is_finished = true;  ///< the log was closed
};

/// Gives a policy each logged observation, and compares its action with the logged one.
Replay replay(const std::filesystem::path& log, const ReplayOptions& options);

}  // namespace motoric::controller
