#pragma once

#include <string>
#include <vector>

#include "checkpoint/output_tree.h"

namespace motoric {

/// The leaves of a depth-first tree that `is_kept`. An entry of a sequence that loses all its
/// leaves becomes None if a later entry stays, so that no index changes.
OutputTree keep_leaves(const OutputTree& tree, const std::function<bool(const Leaf&)>& is_kept);

/// Keeps the leaves under one of `selected`, or all if there is none, and not under one of
/// `dropped`. Each is a path such as "params/actor", in which "*" stands for any part of a key.
/// Throws, starting with `source`, for one that fits nothing, or if nothing is left.
OutputTree select_leaves(const OutputTree& tree, const std::vector<std::string>& selected,
                         const std::vector<std::string>& dropped, const std::string& source);

}  // namespace motoric
