#include "checkpoint/orbax/tree_reader.h"

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "checkpoint/integrity/check.h"
#include "checkpoint/io/diagnosis.h"
#include "checkpoint/limits.h"
#include "checkpoint/msgpack/file.h"
#include "checkpoint/orbax/array_catalog.h"
#include "checkpoint/orbax/folder.h"
#include "checkpoint/orbax/side_files.h"
#include "checkpoint/orbax/tree_metadata.h"
#include "checkpoint/zarr/stored_array.h"
#include "core/file.h"
#include "core/text.h"

namespace motoric::orbax {
namespace {

namespace fs = std::filesystem;

template <class Decode>
auto decode_json_file(const fs::path& file, const Decode& decode) {
  return parse_from(file, [&] {
    limits::metadata_bytes.check(Extent::whole_file(file).size(), "its size");
    return decode(read_text_file(file, limits::metadata_bytes), file.string());
  });
}

/// Every process lists its arrays, and a typed key is marked alike in each list.
TextByName read_prng_impls(const fs::path& folder) {
  constexpr std::string_view prefix = "process_";
  TextByName impls;
  for (const std::string& name : list_folder(folder)) {
    if (name.starts_with(prefix) && parse_digits(name.substr(prefix.size()))) {
      impls.merge(decode_json_file(folder / name, decode_prng_impls));
    }
  }
  return impls;
}

TreeIndex open_msgpack(const fs::path& file, ArrayCatalog& arrays) {
  return open_msgpack_file(
      file, [&](const Path& path) { return arrays.open(path, LeafKind::numpy_array); });
}

/// Finds the value of each entry of _METADATA: in zarr, in _strings.json or in the msgpack file.
class DescribedTree {
 public:
  DescribedTree(const fs::path& folder, const TreeMetadata& metadata, const Notes& notes)
      : folder_(folder),
        arrays_(folder, {metadata.use_ocdbt, !metadata.stores_every_chunk}, notes),
        prng_impls_(read_prng_impls(folder / array_metadata_folder)) {}

  IndexedLeaf open(TreeMetadata::Entry entry) {
    const std::optional<LeafKind> kind = kind_of(entry.value_type);
    Leaf leaf{std::move(entry.path), kind.value_or(LeafKind::numpy_array)};
    if (leaf.is_empty()) return {std::move(leaf)};
    if (entry.skip_deserialize) return from_msgpack(leaf);
    if (leaf.kind == LeafKind::string) return from_strings(std::move(leaf));
    if (!kind && !arrays_.contains(leaf.path)) {
      leaf.kind = LeafKind::unreadable;
      leaf.text = fmt::format("the custom type '{}' is not supported", entry.value_type);
      return {std::move(leaf)};
    }
    IndexedLeaf array = arrays_.open(leaf.path, leaf.kind);
    if (const auto impl = prng_impls_.find(join_path(leaf.path, '.')); impl != prng_impls_.end()) {
      array.leaf.prng_impl = impl->second;
    }
    return array;
  }

 private:
  template <class Map>
  static auto& value_for(const Leaf& leaf, Map& values, char separator, const fs::path& file) {
    const auto found = values.find(join_path(leaf.path, separator));
    if (found == values.end()) {
      fail("{}: lacks the leaf '{}', which _METADATA lists; copy the checkpoint again, whole",
           file.string(), join_path(leaf.path));
    }
    return found->second;
  }

  IndexedLeaf from_strings(Leaf leaf) {
    const fs::path file = folder_ / strings_name;
    if (!strings_) {
      strings_.emplace();  // so that a damaged file is not parsed again for each string
      strings_ = decode_json_file(file, decode_strings);
    }
    leaf.text = value_for(leaf, *strings_, '.', file);
    return {std::move(leaf)};
  }

  IndexedLeaf from_msgpack(const Leaf& leaf) {
    const fs::path file = folder_ / msgpack_name;
    if (!packed_) {
      packed_.emplace();
      for (IndexedLeaf& entry : open_msgpack(file, arrays_)) {
        std::string name = join_path(entry.leaf.path, '\0');
        packed_->emplace(std::move(name), std::move(entry));
      }
    }
    IndexedLeaf value = value_for(leaf, *packed_, '\0', file);
    value.leaf.path = leaf.path;
    if (value.leaf.is_array() && leaf.is_array()) value.leaf.kind = leaf.kind;
    return value;
  }

  fs::path folder_;
  ArrayCatalog arrays_;
  TextByName prng_impls_;
  std::optional<TextByName> strings_;
  std::optional<std::unordered_map<std::string, IndexedLeaf>> packed_;
};

TreeIndex open_described(const fs::path& folder, const Notes& notes, const OnDamage& on_damage,
                         bool lacks_digests) {
  TreeMetadata metadata = decode_json_file(folder / tree_metadata_name, decode_tree_metadata);
  const auto go_on_past_damage = [&](const auto& action) {
    try {
      action();
    } catch (const Error& error) {
      if (!on_damage) throw;
      on_damage(error);
    }
  };
  if (metadata.has_digests && lacks_digests) {
    go_on_past_damage([&] { integrity::fail_without_digests(folder); });
  }
  DescribedTree tree(folder, metadata, notes);
  TreeIndex index;
  index.reserve(metadata.entries.size());
  for (TreeMetadata::Entry& entry : metadata.entries) {
    go_on_past_damage([&] { index.push_back(tree.open(std::move(entry))); });
  }
  return index;
}

/// An array is stored under its keys joined by dots, so a -> b and "a.b" overwrite one another, and
/// nothing tells whose values remain.
void mark_name_clashes(TreeIndex& index) {
  std::unordered_map<std::string, Leaf*> owners;
  for (auto& [leaf, source] : index) {
    if (dynamic_cast<const zarr::StoredArray*>(source.get()) == nullptr) continue;
    const auto [owner, is_new] = owners.emplace(join_path(leaf.path, '.'), &leaf);
    if (is_new) continue;
    for (Leaf* clashing : {owner->second, &leaf}) {
      clashing->kind = LeafKind::unreadable;
      clashing->text = fmt::format("two leaves were saved under the one name '{}'", owner->first);
    }
  }
}

TreeIndex open_any(const fs::path& location, const Notes& notes, const OnDamage& on_damage,
                   bool lacks_digests) {
  if (!is_folder(location)) {
    ArrayCatalog arrays(location.has_parent_path() ? location.parent_path() : ".", {}, notes);
    return open_msgpack(location, arrays);
  }
  if (entry_exists(location / tree_metadata_name))
    return open_described(location, notes, on_damage, lacks_digests);
  const fs::path file = location / msgpack_name;
  if (!entry_exists(file) || is_folder(file)) fail_without_description(location);
  ArrayCatalog arrays(location, {}, notes);
  return open_msgpack(file, arrays);
}

}  // namespace

TreeIndex open_tree(const fs::path& location, const Notes& notes, const OnDamage& on_damage,
                    bool lacks_digests) {
  TreeIndex index = open_any(location, notes, on_damage, lacks_digests);
  mark_name_clashes(index);
  return index;
}

}  // namespace motoric::orbax
