#pragma once

#include <filesystem>
#include <optional>

#include "core/settings.h"
#include "report/metrics.h"

namespace motoric::train {

struct Request {
  std::string recipe;
  std::string out;
  std::string from;    ///< may be empty
  std::string expect;  ///< the digest of that, or empty
  Overrides overrides;
  std::size_t threads = 0;  ///< 0 for one on each core
};

struct Result {
  std::string family;
  std::uint64_t update = 0;
  std::uint64_t updates = 0;  ///< of the whole run, which has stopped early if that is more
  std::uint64_t steps = 0;
  /// Of this process alone.
  double seconds = 0;
  double steps_per_second = 0;  ///< in updates, without evaluating and saving
  std::filesystem::path checkpoint;
  std::string entry;   ///< the one to watch, or empty for the default
  Metrics evaluation;  ///< the latest
  std::string chart;
};

/// Trains until the recipe's end or an interrupt, resuming if `out` holds a run. Under mpirun the
/// processes train together, and only the first has a result.
std::optional<Result> train(const Request& request);

}  // namespace motoric::train
