#pragma once

#include <mutex>
#include <optional>
#include <unordered_set>

#include "checkpoint/checkpoint.h"

namespace motoric::nn {

/// What a weight's values must be, besides finite.
enum class Domain { any, not_zero, not_negative };

/// An int8 weight NAME stands for its product with NAME_scale, which has size 1 along one axis.
Path scale_path(Path weight);
/// Null unless the leaf is such a weight.
const Leaf* find_scale(const Checkpoint& checkpoint, const Leaf& leaf);
std::unordered_set<const Leaf*> list_scales(const Checkpoint& checkpoint);

/// A leaf as float32. Throws if a value is not in the domain.
Array load_weight(const Checkpoint& checkpoint, const Leaf& leaf, Domain domain);

/// Loads parts of a leaf that may be too large to hold whole. Taken in order, they cost one pass.
class PartReader {
 public:
  PartReader(Checkpoint checkpoint, const Leaf& leaf)
      : checkpoint_(std::move(checkpoint)), leaf_(leaf) {}

  /// The elements from `first` on, as float32.
  Array load(std::size_t first, const Shape& shape, Domain domain);
  /// Reads what is left, since some damage shows only at the end.
  void finish();

 private:
  void skip_to(std::size_t element);

  Checkpoint checkpoint_;
  const Leaf& leaf_;
  std::mutex mutex_;
  ByteStream stream_;  ///< empty between passes
  std::size_t position_ = 0;
  std::optional<Array> scale_;
};

}  // namespace motoric::nn
