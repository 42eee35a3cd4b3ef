#include "checkpoint/flat/record.h"

#include <nlohmann/json.hpp>

#include <unordered_map>
#include <unordered_set>

#include "checkpoint/bytes/faults.h"
#include "checkpoint/limits.h"
#include "checkpoint/orbax/tree_metadata.h"
#include "checkpoint/tree_order.h"
#include "core/json.h"
#include "core/text.h"

namespace motoric::flat {
namespace {

const Path* path_of(const IndexedLeaf& entry) { return &entry.leaf.path; }

TreeIndex split_names(const TreeIndex& arrays) {
  TreeIndex nested = arrays;
  for (auto& [leaf, source] : nested) {
    const std::string name = std::move(leaf.path.front().name);
    const std::vector<std::string_view> keys = split(name, '/');
    limits::tree_depth.check(keys.size(), "its nesting");
    leaf.path.clear();
    for (const std::string_view key : keys) leaf.path.push_back({std::string(key)});
  }
  return sort_depth_first(nested, path_of) ? nested : arrays;
}

/// Shapes and dtypes are left unset.
std::vector<Leaf> decode_leaves(std::string_view text) try {
  std::vector<Leaf> leaves;
  std::string position;
  scan_json(text, "its record of the tree",
            [&](std::span<const std::string> at, const Json& value) {
              if (at.size() < 2) return;
              if (leaves.empty() || at[0] != position) {
                limits::leaves.check(leaves.size() + 1, "its tree");
                leaves.push_back({.kind = LeafKind::unreadable});
                position = at[0];
              }
              Leaf& leaf = leaves.back();
              const std::string word = value.is_string() ? value.get<std::string>() : value.dump();
              if (at.size() > 2) {
                limits::tree_depth.check(leaf.path.size() + 1, "its nesting");
                leaf.path.push_back({word, !value.is_string()});
              } else if (at[1] == "1") {
                leaf.kind = orbax::kind_of(word).value_or(LeafKind::unreadable);
              } else if (at[1] == "2") {
                (leaf.is_array() ? leaf.prng_impl : leaf.text) = word;
              }
            });
  return leaves;
} catch (const Unsupported&) {
  throw;
} catch (const Error& error) {
  throw Malformed(error.what());
}

TreeIndex follow_record(TreeIndex arrays, std::string_view record) {
  std::unordered_map<std::string, IndexedLeaf*> unused;
  for (IndexedLeaf& array : arrays) unused.emplace(array.leaf.path.front().name, &array);
  TreeIndex index;
  for (Leaf& leaf : decode_leaves(record)) {
    IndexedLeaf& entry = index.emplace_back(IndexedLeaf{std::move(leaf)});
    if (!entry.leaf.is_array()) continue;
    const std::string name = join_path(entry.leaf.path);
    const auto found = unused.extract(name);
    if (!found || !found.mapped()->leaf.is_array()) {
      malformed("it lacks the array '{}', which it was saved with", printable(name));
    }
    entry.leaf.dtype = found.mapped()->leaf.dtype;
    entry.leaf.shape = found.mapped()->leaf.shape;
    entry.source = found.mapped()->source;
  }
  if (!unused.empty()) {
    malformed("it was not saved with the array '{}'", printable(unused.begin()->first));
  }
  if (!sort_depth_first(index, path_of)) malformed("its record of the tree makes no tree");
  return index;
}

}  // namespace

std::string encode_tree(const OutputTree& tree) {
  std::unordered_set<std::string> names;
  std::string text;
  for (const auto& [leaf, open, original] : tree) {
    if (leaf.is_array() && !names.insert(join_path(leaf.path)).second) {
      unsupported("two arrays would share the name '{}'", join_path(leaf.path));
    }
    Json keys = Json::array();
    for (const Key& key : leaf.path) {
      keys.push_back(key.is_index ? Json(*parse_digits(key.name)) : Json(key.name));
    }
    const Json entry = Json::array(
        {keys, orbax::value_type_of(leaf.kind), leaf.is_array() ? leaf.prng_impl : leaf.text});
    text += (text.empty() ? "" : ",") + entry.dump(-1, ' ', true);
  }
  return "[" + text + "]";
}

Opened decode(TreeIndex arrays, const std::optional<Record>& record) {
  limits::leaves.check(arrays.size(), "its tree");
  if (!record) return {split_names(arrays)};
  integrity::Digests digests = integrity::decode_digests(record->digests);
  return {follow_record(std::move(arrays), record->tree), std::move(digests)};
}

void refuse_dtype(const Leaf& leaf, std::string_view format) {
  unsupported(
      "{} has no type {}, which the leaf '{}' has{}", format, dtype_name(leaf.dtype),
      join_path(leaf.path),
      number_kind(leaf.dtype) == NumberKind::floating ? ", unless cast (--cast float32)" : "");
}

}  // namespace motoric::flat
