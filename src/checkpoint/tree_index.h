#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "checkpoint/array_source.h"
#include "core/error.h"
#include "core/tree.h"

namespace motoric {

/// A leaf, and for an array the way to its elements.
struct IndexedLeaf {
  Leaf leaf;
  std::shared_ptr<const ArraySource> source;
};

/// Hears of a leaf that cannot even be described, which is then left out of the tree.
using OnDamage = std::function<void(const Error&)>;

/// What opening a checkpoint of any format gives.
using TreeIndex = std::vector<IndexedLeaf>;

}  // namespace motoric
