#include "checkpoint/convert/selection.h"

#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "core/text.h"

namespace motoric {
namespace {

bool is_under(const Leaf& leaf, std::string pattern) {
  if (pattern.ends_with('/')) pattern.pop_back();
  const std::string path = join_path(leaf.path);
  return (path + '/').starts_with(pattern + '/') ||
         fnmatch(pattern.c_str(), path.c_str(), FNM_PATHNAME | FNM_LEADING_DIR) == 0;
}

void check_pattern(const OutputTree& tree, const std::string& pattern, const std::string& source) {
  const auto fits = [&](const OutputLeaf& entry) { return is_under(entry.leaf, pattern); };
  if (std::ranges::any_of(tree, fits)) return;
  const std::size_t depth = split(pattern, '/').size();
  std::set<std::string> known;
  for (const auto& [leaf, open, original] : tree) {
    known.insert(
        join_path({leaf.path.begin(), leaf.path.begin() + std::min(depth, leaf.path.size())}));
  }
  fail("{}: has nothing under '{}'; {}", source, pattern,
       suggest(pattern, {known.begin(), known.end()}));
}

/// Adds None for each entry of a sequence that lies between the last leaf and `next`.
void fill_gaps(OutputTree& tree, const Path& next) {
  const Path last = tree.empty() ? Path() : tree.back().leaf.path;
  const std::size_t shared = std::ranges::mismatch(last, next).in2 - next.begin();
  for (std::size_t depth = shared; depth < next.size(); ++depth) {
    if (!next[depth].is_index) continue;
    const bool continues = depth == shared && depth < last.size();
    const std::uint64_t end = *parse_digits(next[depth].name);
    for (std::uint64_t i = continues ? *parse_digits(last[depth].name) + 1 : 0; i < end; ++i) {
      Path path(next.begin(), next.begin() + depth);
      path.push_back({std::to_string(i), true});
      tree.push_back({{std::move(path), LeafKind::none}});
    }
  }
}

}  // namespace

OutputTree keep_leaves(const OutputTree& tree, const std::function<bool(const Leaf&)>& is_kept) {
  OutputTree kept;
  for (const OutputLeaf& entry : tree) {
    if (!is_kept(entry.leaf)) continue;
    fill_gaps(kept, entry.leaf.path);
    kept.push_back(entry);
  }
  return kept;
}

OutputTree select_leaves(const OutputTree& tree, const std::vector<std::string>& selected,
                         const std::vector<std::string>& dropped, const std::string& source) {
  for (const std::string& pattern : selected) check_pattern(tree, pattern, source);
  for (const std::string& pattern : dropped) check_pattern(tree, pattern, source);
  OutputTree kept = keep_leaves(tree, [&](const Leaf& leaf) {
    const auto covers = [&](const std::string& pattern) { return is_under(leaf, pattern); };
    return (selected.empty() || std::ranges::any_of(selected, covers)) &&
           std::ranges::none_of(dropped, covers);
  });
  if (kept.empty()) fail("{}: no leaf would be left; select more, or drop less", source);
  return kept;
}

}  // namespace motoric
