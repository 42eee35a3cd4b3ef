#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "core/tree.h"

namespace motoric {

/// The positions of the paths, depth first: a dict's children as they first appear, and a
/// sequence's by index. A path that leads on to others is left out. Throws Malformed if they make
/// no tree.
std::vector<std::size_t> depth_first_order(std::span<const Path* const> paths);

/// Puts `entries` in that order. Returns whether none was left out.
template <class Entry, class PathOf>
bool sort_depth_first(std::vector<Entry>& entries, const PathOf& path_of) {
  std::vector<const Path*> paths(entries.size());
  std::ranges::transform(entries, paths.begin(), path_of);
  std::vector<Entry> sorted;
  sorted.reserve(entries.size());
  for (const std::size_t i : depth_first_order(paths)) sorted.push_back(std::move(entries[i]));
  entries = std::move(sorted);
  return entries.size() == paths.size();
}

}  // namespace motoric
