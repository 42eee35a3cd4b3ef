#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace motoric::flight {

/// What a policy was given, and what it gave.
struct PolicyStep {
  std::uint64_t step = 0;    ///< from 0, over the whole run, so that a gap shows a loss
  std::uint64_t policy = 0;  ///< the number of its PolicyRecord
  bool is_first = false;     ///< since a start or a swap, and so from a fresh state
  std::string_view prompt;
  std::span<const float> observation;
  std::span<const float> action;
};

}  // namespace motoric::flight
