#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "checkpoint/audit/non_finite.h"
#include "core/error.h"
#include "core/tree.h"

namespace motoric {

struct NonFiniteLeaf {
  Leaf leaf;
  NonFiniteCount count;
};

/// What reading all of one tree showed.
struct TreeReport {
  std::filesystem::path location;
  std::size_t arrays = 0;  ///< that were read whole, as were these:
  std::size_t bytes = 0;
  /// Each is "file: what is wrong; what to do".
  std::vector<std::string> damage;
  std::vector<NonFiniteLeaf> non_finite;
  std::string digest;  ///< empty if there is damage
};

struct Verification {
  /// The tree that the path leads to, and then the other items of its step.
  std::vector<TreeReport> trees;
  /// If the newest of several steps was chosen, the one before it.
  std::filesystem::path older_step;
};

/// Reads everything a piece at a time, and goes on past damage. Throws only if the path leads to
/// no checkpoint or, with `needs_choice`, to a step in which no item is the one to open.
Verification verify(const std::filesystem::path& path, const Notes& notes,
                    bool needs_choice = false);

}  // namespace motoric
