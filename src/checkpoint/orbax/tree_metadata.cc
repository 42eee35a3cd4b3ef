#include "checkpoint/orbax/tree_metadata.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "checkpoint/bytes/faults.h"
#include "checkpoint/limits.h"
#include "checkpoint/tree_order.h"
#include "core/json.h"
#include "core/text.h"

namespace motoric::orbax {
namespace {

using Entry = TreeMetadata::Entry;
using JsonPath = std::span<const std::string>;

constexpr std::array<std::pair<std::string_view, LeafKind>, 9> kinds{{
    {"jax.Array", LeafKind::jax_array},
    {"np.ndarray", LeafKind::numpy_array},
    {"scalar", LeafKind::scalar},
    {"string", LeafKind::string},
    {"None", LeafKind::none},
    {"NamedTuple", LeafKind::none},
    {"Dict", LeafKind::empty_dict},
    {"List", LeafKind::empty_list},
    {"Tuple", LeafKind::empty_tuple},
}};

/// Gathers the entries of
///   {"tree_metadata": {<label>: {"key_metadata": [{"key", "key_type"}, ...],
///                                "value_metadata": {"value_type", "skip_deserialize"}}, ...}, ...}
/// A label is Python's print of the path, and serves only to tell entries apart.
class Collector {
 public:
  void visit(JsonPath path, const Json& value) {
    if (path.empty()) return;
    const bool is_true = value.is_boolean() && value.get<bool>();
    if (path[0] == "use_ocdbt") metadata_.use_ocdbt = is_true;
    if (path[0] == "store_array_data_equal_to_fill_value") metadata_.stores_every_chunk = is_true;
    if (path[0] == digests_field) metadata_.has_digests = true;
    if (path[0] != "tree_metadata") return;
    has_tree_ = path.size() > 1 || value.is_object();
    if (path.size() == 1) return;

    if (label_ != path[1]) start_entry(path[1]);
    if (path.size() > 2 && path[2] == "key_metadata") has_keys_ = true;
    if (path.size() == 5 && path[2] == "key_metadata") visit_key(path[3], path[4], value);
    if (path.size() >= 4 && path[2] == "value_metadata") {
      Entry& entry = metadata_.entries.back();
      if (path[3] == "write_shape") extend_write_shape(entry.write_shape, value);
      if (path.size() > 4) return;
      if (path[3] == "value_type" && value.is_string()) value.get_to(entry.value_type);
      if (path[3] == "skip_deserialize") entry.skip_deserialize = is_true;
    }
  }

  TreeMetadata finish() && {
    if (!has_tree_) malformed("it has no 'tree_metadata'");
    check_entry();
    return std::move(metadata_);
  }

 private:
  void start_entry(const std::string& label) {
    check_entry();
    limits::leaves.check(metadata_.entries.size() + 1, "its tree");
    metadata_.entries.emplace_back();
    label_ = label;
    has_keys_ = false;
    names_ = types_ = 0;
  }

  void visit_key(const std::string& position, const std::string& field, const Json& value) {
    Path& keys = metadata_.entries.back().path;
    const std::optional<std::uint64_t> digits = parse_digits(position);
    if (!digits) malformed("the keys of the entry {} are not a list", printable(*label_));
    const std::uint64_t index = *digits;
    if (index >= limits::tree_depth) limits::tree_depth.refuse("its tree");
    if (index >= keys.size()) keys.resize(index + 1);
    if (field == "key" && (value.is_string() || value.is_number_integer())) {
      keys[index].name = value.is_string() ? value.get<std::string>() : value.dump();
      ++names_;
    } else if (field == "key_type" && value.is_number_integer()) {
      const auto type = value.get<std::int64_t>();
      if (type != 1 && type != 2) unsupported("the key type {} is not supported", type);
      keys[index].is_index = type == 1;
      ++types_;
    }
  }

  void check_entry() const {
    if (!label_) return;
    const Entry& entry = metadata_.entries.back();
    const std::size_t depth = entry.path.size();
    if (!has_keys_ || names_ != depth || types_ != depth || entry.value_type.empty()) {
      malformed("the entry {} lacks a key, a key's type or a value type", printable(*label_));
    }
  }

  TreeMetadata metadata_;
  bool has_tree_ = false;
  // Of the last entry:
  std::optional<std::string> label_;
  bool has_keys_ = false;
  std::size_t names_ = 0;
  std::size_t types_ = 0;
};

}  // namespace

std::optional<LeafKind> kind_of(std::string_view value_type) {
  for (const auto& [name, kind] : kinds) {
    if (name == value_type) return kind;
  }
  return std::nullopt;
}

std::string_view value_type_of(LeafKind kind) {
  return std::ranges::find(kinds, kind, [](auto pair) { return pair.second; })->first;
}

void extend_write_shape(std::optional<Shape>& shape, const Json& value) {
  if (value.is_null()) return;
  if (!shape) shape.emplace();
  // Nothing is read by this shape, so a strange one is no reason to refuse the tree.
  if (value.is_number_unsigned() && shape->size() < limits::rank)
    shape->push_back(value.get<std::size_t>());
}

TreeMetadata decode_tree_metadata(std::string_view text, std::string_view source) {
  Collector collector;
  scan_json(text, source, [&](JsonPath path, const Json& value) { collector.visit(path, value); });
  TreeMetadata metadata = std::move(collector).finish();
  // As in Orbax, a node with children is no leaf.
  sort_depth_first(metadata.entries, [](const Entry& entry) { return &entry.path; });
  return metadata;
}

}  // namespace motoric::orbax
