#pragma once

#include <memory>
#include <vector>

#include "checkpoint/array_source.h"
#include "core/tree.h"

namespace motoric {

/// A leaf, and for an array the way to its elements.
struct IndexedLeaf {
  Leaf leaf;
  std::shared_ptr<const ArraySource> source;
};

/// What opening a checkpoint of any format gives.
using TreeIndex = std::vector<IndexedLeaf>;

}  // namespace motoric
