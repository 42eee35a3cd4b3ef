#include "checkpoint/tree_order.h"

#include <numeric>
#include <unordered_map>

#include "checkpoint/bytes/faults.h"
#include "core/text.h"

namespace motoric {
namespace {

using Entry = const Path* const*;  // a place in the list of paths
using Group = std::vector<Entry>;

/// Splits entries by their key at `depth`, in the order in which the children should be listed.
std::vector<Group> group_by_child(const Group& entries, std::size_t depth) {
  const Path& first = **entries.front();
  const auto parent = [&] { return printable(join_path({first.begin(), first.begin() + depth})); };
  std::vector<Group> children;
  std::unordered_map<std::string_view, std::size_t> places;
  for (const Entry entry : entries) {
    const Key& key = (**entry)[depth];
    if (key.is_index != first[depth].is_index) {
      malformed("the node '{}' is both a dict and a sequence", parent());
    }
    const auto [place, is_new] = places.try_emplace(key.name, children.size());
    if (is_new) children.emplace_back();
    children[place->second].push_back(entry);
  }
  if (!first[depth].is_index) return children;

  std::vector<Group> by_index(children.size());
  for (std::size_t index = 0; index < by_index.size(); ++index) {
    const auto place = places.find(std::to_string(index));
    if (place == places.end()) malformed("the sequence '{}' lacks its entry {}", parent(), index);
    by_index[index] = std::move(children[place->second]);
  }
  return by_index;
}

/// Appends, depth first, entries that agree in their first `depth` keys.
void arrange(Group entries, std::size_t depth, Group& result) {
  const auto ends_here = [&](Entry entry) { return (*entry)->size() == depth; };
  if (std::ranges::all_of(entries, ends_here)) {
    if (entries.size() > 1) {
      malformed("it lists the leaf '{}' twice", printable(join_path(**entries.front())));
    }
    if (!entries.empty()) result.push_back(entries.front());
    return;
  }
  std::erase_if(entries, ends_here);
  for (Group& child : group_by_child(entries, depth)) arrange(std::move(child), depth + 1, result);
}

}  // namespace

std::vector<std::size_t> depth_first_order(std::span<const Path* const> paths) {
  Group all(paths.size());
  std::iota(all.begin(), all.end(), paths.data());
  Group sorted;
  arrange(std::move(all), 0, sorted);
  std::vector<std::size_t> order(sorted.size());
  std::ranges::transform(sorted, order.begin(), [&](Entry entry) { return entry - paths.data(); });
  return order;
}

}  // namespace motoric
