#pragma once

#include <optional>
#include <string>
#include <vector>

#include "checkpoint/checkpoint.h"

namespace motoric {

/// How far an array b is from an array a of the same shape. The sizes leave out the elements that
/// are not finite on both sides.
struct Change {
  /// Elements that differ: in their bits if the dtypes are the same, and otherwise in value.
  std::size_t count = 0;
  /// Those of them that are NaN or infinite on either side.
  std::size_t non_finite = 0;
  double largest = 0;          ///< max |b − a|
  std::size_t largest_at = 0;  ///< its index
  double relative = 0;         ///< ‖b − a‖₂ / ‖a‖₂, which is infinite if only a is all zero
};

struct Difference {
  enum class Kind { only_in_a, only_in_b, reshaped, retyped, changed };

  Kind kind;
  std::string name;
  const Leaf* a = nullptr;  ///< these point into the checkpoints
  const Leaf* b = nullptr;
  std::optional<Change> change;  ///< for two arrays of one shape
};

struct Comparison {
  std::vector<Difference> differences;  ///< by name
  std::size_t equal = 0;
  /// The names of empty nodes that only one tree has. They hold no content, and some formats drop
  /// them, so they are no difference.
  std::vector<std::string> unmatched_empty_nodes;
};

/// Compares what `ContentDigest` covers, a piece at a time. Throws if a leaf that both trees have
/// cannot be read.
Comparison compare(const Checkpoint& a, const Checkpoint& b);

}  // namespace motoric
