#pragma once

#include "control/call.h"

namespace motoric {

/// How far an output is from another policy's, in its own units.
struct Deviation {
  std::string name;
  double largest = 0;
  double root_mean_square = 0;
  double size = 0;  ///< the root mean square of the other policy's
};

struct Accuracy {
  std::size_t calls = 0;
  std::vector<Deviation> outputs;
};

/// A policy, and the settings that it is opened with.
struct Contender {
  std::filesystem::path path;
  PolicyOptions options;
};

/// Gives both the same inputs and noise. A record of `sim` is taken step by step, with each policy
/// carrying its own state; any other file is one call. With no file, the inputs are random. Only
/// one of the two is in memory at a time.
Accuracy measure_accuracy(const Contender& tried, const Contender& reference,
                          const std::filesystem::path& inputs, std::size_t threads);

}  // namespace motoric
