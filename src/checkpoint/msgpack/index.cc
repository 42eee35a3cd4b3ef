#include "checkpoint/msgpack/index.h"

#include <array>
#include <set>

#include "checkpoint/bytes/faults.h"
#include "checkpoint/bytes/layout.h"
#include "checkpoint/limits.h"
#include "checkpoint/msgpack/document.h"
#include "core/text.h"

namespace motoric {
namespace {

using Value = MsgpackValue;

using enum ExtensionType;

template <class T>
const T& expect(const Value* value, std::string_view what) {
  const T* const content = value != nullptr ? value->as<T>() : nullptr;
  if (content == nullptr) malformed("{} is absent or of the wrong type", what);
  return *content;
}

const std::vector<Value>& expect_list(const Value& value, std::size_t size, std::string_view what) {
  const std::vector<Value>& items = expect<Value::List>(&value, what).items;
  if (items.size() != size) malformed("{} has {} fields, not {}", what, items.size(), size);
  return items;
}

std::size_t expect_size(const Value& value) {
  const std::int64_t size = expect<std::int64_t>(&value, "an array's size");
  if (size < 0) malformed("an array has the size {}", size);
  return size;
}

std::string key_name(const Value& key) {
  if (const auto* const number = key.as<std::int64_t>()) return std::to_string(*number);
  return std::string(expect<std::string_view>(&key, "a key"));
}

/// The values of a map keyed "0", "1" and so on, which is how Flax saves a sequence.
std::vector<const Value*> numbered_values(const Value* map, std::string_view what) {
  const std::vector<Value>& members = expect<Value::Map>(map, what).keys_and_values;
  std::vector<const Value*> values(members.size() / 2);
  for (std::size_t i = 0; i < members.size(); i += 2) {
    const std::optional<std::uint64_t> index = parse_digits(key_name(members[i]));
    if (!index || *index >= values.size() || values[*index] != nullptr) {
      malformed("{} is not numbered from 0 without gaps", what);
    }
    values[*index] = &members[i + 1];
  }
  return values;
}

MsgpackLeaf of_kind(LeafKind kind, std::string_view text = {}) {
  return {.leaf = {.kind = kind, .text = std::string(text)}};
}

template <class T>
MsgpackLeaf of_number(DType dtype, const T& value) {
  return {.leaf = {.kind = LeafKind::scalar, .dtype = dtype},
          .number = std::string(reinterpret_cast<const char*>(&value), sizeof value)};
}

void check_size(const MsgpackLeaf& array) {
  std::size_t found = 0;
  for (const std::string_view part : array.parts) found += part.size();
  const Leaf& leaf = array.leaf;
  if (const std::size_t needed = checked_byte_size(leaf.dtype, leaf.shape); found != needed) {
    malformed("an array has {} bytes, but {} {} needs {}", found, dtype_name(leaf.dtype),
              format_shape(leaf.shape), needed);
  }
}

/// The payload is [shape, dtype name, elements].
MsgpackLeaf decode_array(std::string_view payload, LeafKind kind) {
  const Value value = parse_msgpack(payload);
  const std::vector<Value>& fields = expect_list(value, 3, "an array");
  const auto name = expect<std::string_view>(&fields[1], "an array's dtype");
  const std::optional<DType> dtype = find_dtype(name);
  if (!dtype) unsupported("the dtype '{}' is not supported", name);
  MsgpackLeaf array{.leaf = {.kind = kind, .dtype = *dtype},
                    .parts = {expect<Value::Binary>(&fields[2], "an array's content").bytes}};
  for (const Value& size : expect<Value::List>(fields.data(), "an array's shape").items) {
    array.leaf.shape.push_back(expect_size(size));
  }
  check_size(array);
  return array;
}

/// Flax cuts an array above 1 GiB into flat pieces.
MsgpackLeaf decode_chunked_array(const Value& map) {
  MsgpackLeaf array = of_kind(LeafKind::numpy_array);
  for (const Value* size : numbered_values(map.find("shape"), "a chunked array's shape")) {
    array.leaf.shape.push_back(expect_size(*size));
  }
  for (const Value* chunk : numbered_values(map.find("chunks"), "an array's list of chunks")) {
    const MsgpackLeaf piece =
        decode_array(expect<Value::Extension>(chunk, "a chunk").payload, LeafKind::numpy_array);
    if (!array.parts.empty() && piece.leaf.dtype != array.leaf.dtype) {
      malformed("the chunks of an array differ in dtype");
    }
    array.leaf.dtype = piece.leaf.dtype;
    array.parts.push_back(piece.parts.front());
  }
  check_size(array);
  return array;
}

MsgpackLeaf decode_extension(const Value::Extension& extension) {
  const ExtensionType type{extension.type};
  if (type == ndarray) return decode_array(extension.payload, LeafKind::numpy_array);
  if (type == numpy_scalar) return decode_array(extension.payload, LeafKind::scalar);
  if (type != complex_number) {
    unsupported("msgpack extension type {} is not supported", extension.type);
  }
  const Value value = parse_msgpack(extension.payload);
  const std::vector<Value>& parts = expect_list(value, 2, "a complex number");
  return of_number(DType::complex128, std::array{expect<double>(parts.data(), "a real part"),
                                                 expect<double>(&parts[1], "an imaginary part")});
}

MsgpackLeaf decode_string(std::string_view text) {
  if (text.starts_with("PLACEHOLDER://") || text.starts_with("AGGREGATED://")) {
    return {.is_placeholder = true};
  }
  if (text.starts_with("//GDAPlaceholder:")) {
    unsupported("Flax's GDA placeholders, with arrays in a *_gda folder, are not supported");
  }
  return of_kind(LeafKind::string, text);
}

MsgpackLeaf decode_leaf(const Value& value) try {
  if (const auto* flag = value.as<bool>()) return of_number(DType::boolean, *flag);
  if (const auto* number = value.as<std::int64_t>()) return of_number(DType::int64, *number);
  if (const auto* number = value.as<std::uint64_t>()) return of_number(DType::uint64, *number);
  if (const auto* number = value.as<double>()) return of_number(DType::float64, *number);
  if (const auto* text = value.as<std::string_view>()) return decode_string(*text);
  if (const auto* extension = value.as<Value::Extension>()) return decode_extension(*extension);
  if (value.as<Value::Map>() != nullptr) return decode_chunked_array(value);
  if (value.as<Value::Binary>() != nullptr) unsupported("Python bytes are not supported");
  return of_kind(LeafKind::none);
} catch (const Unsupported& cause) {
  return of_kind(LeafKind::unreadable, cause.what());
}

class Indexer {
 public:
  std::vector<MsgpackLeaf> run(const Value& root) && {
    visit(root);
    return std::move(leaves_);
  }

 private:
  void visit(const Value& value) {
    const auto* const map = value.as<Value::Map>();
    const auto* const extension = value.as<Value::Extension>();
    if (map != nullptr && value.find(chunked_array_key) == nullptr) {
      visit_dict(map->keys_and_values);
    } else if (const auto* const list = value.as<Value::List>()) {
      visit_sequence(list->items, LeafKind::empty_list);
    } else if (extension != nullptr && ExtensionType{extension->type} == tuple) {
      const Value items = parse_msgpack(extension->payload);
      visit_sequence(expect<Value::List>(&items, "a tuple").items, LeafKind::empty_tuple);
    } else {
      add(decode_leaf(value));
    }
  }

  void visit_dict(const std::vector<Value>& members) {
    if (members.empty()) add(of_kind(LeafKind::empty_dict));
    std::set<std::string> seen;
    for (std::size_t i = 0; i < members.size(); i += 2) {
      std::string name = key_name(members[i]);
      if (!seen.insert(name).second) malformed("a dict has the key '{}' twice", printable(name));
      visit_child({std::move(name)}, members[i + 1]);
    }
  }

  void visit_sequence(const std::vector<Value>& items, LeafKind if_empty) {
    if (items.empty()) add(of_kind(if_empty));
    for (std::size_t i = 0; i < items.size(); ++i) visit_child({std::to_string(i), true}, items[i]);
  }

  void visit_child(Key key, const Value& value) {
    limits::tree_depth.check(path_.size() + 1, "its tree");
    path_.push_back(std::move(key));
    visit(value);
    path_.pop_back();
  }

  void add(MsgpackLeaf leaf) {
    if (path_.empty() && leaf.leaf.is_empty()) return;  // an empty tree has no leaves
    for (const Key& key : path_) path_bytes_ += sizeof key + key.name.size();
    limits::leaves.check(leaves_.size() + 1, "its tree");
    limits::index_bytes.check(path_bytes_, "its index");
    leaf.leaf.path = path_;
    leaves_.push_back(std::move(leaf));
  }

  Path path_;
  std::vector<MsgpackLeaf> leaves_;
  std::size_t path_bytes_ = 0;
};

}  // namespace

std::vector<MsgpackLeaf> index_msgpack(std::string_view file) {
  const Value root = parse_msgpack(file);
  if (root.find("version") != nullptr && root.find("optimizer") != nullptr &&
      root.as<Value::Map>()->keys_and_values.size() == 4) {
    unsupported("it is in T5X's own format, which is not supported");
  }
  return Indexer().run(root);
}

}  // namespace motoric
