#include "checkpoint/orbax/tree_writer.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <unordered_map>

#include "checkpoint/bytes/faults.h"
#include "checkpoint/integrity/check.h"
#include "checkpoint/limits.h"
#include "checkpoint/orbax/folder.h"
#include "checkpoint/orbax/tree_metadata.h"
#include "checkpoint/zarr/metadata.h"
#include "checkpoint/zarr/writer.h"
#include "core/json.h"

namespace motoric::orbax {
namespace {

namespace fs = std::filesystem;

/// Orbax reshapes the list of devices to `shape`, so -1 replicates an array on whichever there are.
constexpr std::string_view on_all_devices =
    R"({"sharding_type": "NamedSharding", "shape": [-1], "axis_names": ["devices"], )"
    R"("partition_spec": []})";

/// In ASCII, as Python writes JSON, so that it reads the same in any locale.
std::string literal(std::string_view text) { return Json(text).dump(-1, ' ', true); }

void add_member(std::string& list, std::string_view member) {
  if (!list.empty()) list += ", ";
  list += member;
}

/// Python's print of the tuple of keys.
std::string label_of(const Path& path) {
  std::string keys;
  for (const Key& key : path) {
    const bool has_quote = key.name.find('\'') != std::string::npos;
    const char quote = has_quote && key.name.find('"') == std::string::npos ? '"' : '\'';
    std::string text(1, quote);
    for (const char c : key.name) {
      if (c == quote || c == '\\') text += '\\';
      text += c;
    }
    add_member(keys, text + quote);
  }
  return fmt::format("({}{})", keys, path.size() == 1 ? "," : "");
}

std::string encode_entry(const Leaf& leaf) {
  std::string keys;
  for (const Key& key : leaf.path) {
    add_member(keys, fmt::format(R"({{"key": {}, "key_type": {}}})", literal(key.name),
                                 key.is_index ? 1 : 2));
  }
  return fmt::format(
      R"({}: {{"key_metadata": [{}], "value_metadata": {{"value_type": "{}", )"
      R"("skip_deserialize": {}{}}}}})",
      literal(label_of(leaf.path)), keys, value_type_of(leaf.kind), leaf.is_empty(),
      leaf.kind == LeafKind::jax_array ? R"(, "write_shape": )" + format_shape(leaf.shape) : "");
}

std::string encode_tree_metadata(const OutputTree& tree, std::string_view custom_metadata) {
  std::string entries;
  for (const OutputLeaf& entry : tree) add_member(entries, encode_entry(entry.leaf));
  return fmt::format(
      R"({{"tree_metadata": {{{}}}, "use_ocdbt": true, "use_zarr3": false, )"
      R"("store_array_data_equal_to_fill_value": true, "{}": true, "custom_metadata": {}}})",
      entries, digests_field, custom_metadata);
}

/// OpenSSL's would bring most of that library with it.
std::string url_safe_base64(std::string_view text) {
  constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
  const auto byte = [&](std::size_t i) { return i < text.size() ? text[i] & 0xFFU : 0U; };
  std::string result;
  for (std::size_t bit = 0; bit < 8 * text.size(); bit += 6)
    result += digits[(byte(bit / 8) << 8U | byte(bit / 8 + 1)) >> (10 - bit % 8) & 63U];
  result.resize((result.size() + 3) / 4 * 4, '=');
  return result;
}

/// This and the next two are empty if no leaf needs their file.
std::string encode_sharding(const OutputTree& tree) {
  const std::string sharding = literal(on_all_devices);
  std::string members;
  for (const auto& [leaf, open, original] : tree) {
    if (leaf.kind != LeafKind::jax_array) continue;
    add_member(members,
               fmt::format(R"("{}": {})", url_safe_base64(join_path(leaf.path, '.')), sharding));
  }
  return members.empty() ? "" : "{" + members + "}";
}

std::string encode_array_metadatas(const OutputTree& tree) {
  std::string members;
  for (const auto& [leaf, open, original] : tree) {
    if (leaf.kind != LeafKind::jax_array && leaf.prng_impl.empty()) continue;
    const std::string extension =
        leaf.prng_impl.empty() ? "null" : R"({"random_key_impl": )" + literal(leaf.prng_impl) + "}";
    add_member(members, fmt::format(R"({{"array_metadata": {{"param_name": {}, "write_shape": {}, )"
                                    R"("chunk_shape": {}, "ext_metadata": {}}}}})",
                                    literal(join_path(leaf.path, '.')), format_shape(leaf.shape),
                                    format_shape(zarr::single_chunk(leaf.shape)), extension));
  }
  return members.empty() ? "" : R"({"array_metadatas": [)" + members + "]}";
}

/// A string lies at the JSON Pointer "/" + its name.
std::string encode_strings(const OutputTree& tree) {
  Json strings = Json::object();
  for (const auto& [leaf, open, original] : tree) {
    if (leaf.kind != LeafKind::string) continue;
    const std::string name = join_path(leaf.path, '.');
    try {
      Json* place = &strings;
      // Step by step, or the library would take "0" for the index of a list.
      for (std::size_t start = 0, end = 0; end != std::string::npos; start = end + 1) {
        end = name.find('/', start);
        place = &(*place)[Json::json_pointer("/" + name.substr(start, end - start)).back()];
      }
      if (!place->is_null()) unsupported("two strings would share the name '{}'", name);
      *place = leaf.text;
    } catch (const Json::exception&) {
      unsupported("Orbax cannot store a string under the name '{}'", name);
    }
  }
  return strings.empty() ? "" : strings.dump(-1, ' ', true);
}

}  // namespace

void check_names(const OutputTree& tree) {
  std::unordered_map<std::string, const Leaf*> owners;
  for (const auto& [leaf, open, original] : tree) {
    if (leaf.is_empty()) continue;
    const auto [owner, is_new] = owners.emplace(zarr::key_prefix(join_path(leaf.path, '.')), &leaf);
    if (is_new) continue;
    unsupported("Orbax would store the leaves {} and {} under the one name '{}'",
                label_of(owner->second->path), label_of(leaf.path), join_path(leaf.path, '.'));
  }
  encode_strings(tree);
}

integrity::Digests write_tree(const fs::path& folder, const OutputTree& tree,
                              std::string_view custom_metadata) {
  integrity::Digests digests;
  const auto write = [&](const fs::path& name, std::string_view text, bool is_needed) {
    if (text.empty()) return;
    limits::metadata_bytes.check(text.size(), "its " + name.string());
    make_folders(folder, name.parent_path());
    write_new_file(folder / name, text);
    digests.files.push_back({name, integrity::hash_file(folder / name), is_needed});
  };
  write(tree_metadata_name, encode_tree_metadata(tree, custom_metadata), true);
  write(strings_name, encode_strings(tree), true);
  write(sharding_name, encode_sharding(tree), false);
  write(fs::path(array_metadata_folder) / "process_0", encode_array_metadatas(tree), false);

  ocdbt::Writer store(folder);
  zarr::Writer arrays(store);
  integrity::TreeHasher hasher;
  for (const OutputLeaf& entry : tree) {
    hasher.add(entry.leaf);
    if (entry.leaf.is_array()) digests.arrays.push_back(arrays.write(entry));
  }
  store.finish();
  digests.tree = hasher.result();
  return digests;
}

}  // namespace motoric::orbax
