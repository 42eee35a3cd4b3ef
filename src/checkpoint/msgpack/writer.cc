#include "checkpoint/msgpack/writer.h"

#define MSGPACK_NO_BOOST
#include <msgpack/pack.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "checkpoint/bytes/faults.h"
#include "checkpoint/io/disk.h"
#include "checkpoint/limits.h"
#include "checkpoint/msgpack/index.h"

namespace motoric {
namespace {

using enum ExtensionType;

/// Gathers what lies between the elements of one array and the next.
class Text {
 public:
  void write(const char* data, std::size_t size) { bytes.append(data, size); }
  msgpack::packer<Text> pack() { return *this; }

  void string(std::string_view text) {
    pack().pack_str(text.size()).pack_str_body(text.data(), text.size());
  }
  /// The library would turn a whole number into an integer.
  void real(double value) {
    bytes += '\xcb';
    auto raw = std::bit_cast<std::array<char, sizeof value>>(value);
    bytes.append(raw.rbegin(), raw.rend());
  }

  std::string bytes;
};

template <class T>
T read_scalar(const OutputLeaf& entry) {
  T value{};
  entry.open()(std::as_writable_bytes(std::span(&value, 1)));
  return value;
}

class Writer {
 public:
  explicit Writer(const std::filesystem::path& file) : file_(file) {}

  void run(const OutputTree& tree) && {
    write_node(tree, 0);
    file_.append(text_.bytes);
    file_.finish();
  }

 private:
  using Leaves = std::span<const OutputLeaf>;

  /// As in Flax, a sequence becomes a map with the keys "0", "1" and so on.
  void write_node(Leaves leaves, std::size_t depth) {
    if (leaves.size() == 1 && leaves[0].leaf.path.size() == depth) return write_leaf(leaves[0]);
    std::vector<Leaves> children;
    for (auto first = leaves.begin(); first != leaves.end(); first += children.back().size()) {
      children.emplace_back(first, std::find_if(first, leaves.end(), [&](const OutputLeaf& entry) {
                              return entry.leaf.path[depth] != first->leaf.path[depth];
                            }));
    }
    text_.pack().pack_map(children.size());
    for (const Leaves child : children) {
      const std::string& key = child[0].leaf.path[depth].name;
      if (key == chunked_array_key) unsupported("Flax reserves the key '{}'", key);
      text_.string(key);
      write_node(child, depth + 1);
    }
  }

  void write_leaf(const OutputLeaf& entry) {
    const Leaf& leaf = entry.leaf;
    switch (leaf.kind) {
      case LeafKind::none: text_.pack().pack_nil(); break;
      case LeafKind::empty_dict: text_.pack().pack_map(0); break;
      case LeafKind::empty_list:
      case LeafKind::empty_tuple: text_.pack().pack_array(0); break;
      case LeafKind::string: text_.string(leaf.text); break;
      default:
        if (leaf.kind != LeafKind::scalar || !write_python_number(entry)) write_array(entry);
    }
  }

  bool write_python_number(const OutputLeaf& entry) {
    if (!entry.leaf.shape.empty()) return false;
    switch (entry.leaf.dtype) {
      case DType::int64: text_.pack().pack_int64(read_scalar<std::int64_t>(entry)); return true;
      case DType::float64: text_.real(read_scalar<double>(entry)); return true;
      case DType::boolean:
        text_.bytes += read_scalar<char>(entry) != 0 ? '\xc3' : '\xc2';
        return true;
      default: return false;
    }
  }

  /// Flax cuts an array above 1 GiB into flat chunks, since a msgpack value has a 32-bit size.
  void write_array(const OutputLeaf& entry) {
    const Leaf& leaf = entry.leaf;
    ArrayStream stream = entry.stream();
    if (leaf.byte_size() <= limits::gibibyte) {
      const bool is_scalar = leaf.kind == LeafKind::scalar && leaf.shape.empty();
      return write_elements(is_scalar ? numpy_scalar : ndarray, leaf.dtype, leaf.shape, stream);
    }
    text_.pack().pack_map(3);
    text_.string(chunked_array_key);
    text_.pack().pack_true();
    write_numbered("shape", leaf.shape.size(),
                   [&](std::size_t axis) { text_.pack().pack_uint64(leaf.shape[axis]); });
    const std::size_t count = element_count(leaf.shape);
    const std::size_t chunk = limits::gibibyte / item_size(leaf.dtype);  // of whole pieces
    write_numbered("chunks", (count + chunk - 1) / chunk, [&](std::size_t i) {
      write_elements(ndarray, leaf.dtype, {std::min(chunk, count - i * chunk)}, stream);
    });
  }

  void write_numbered(std::string_view key, std::size_t count,
                      const std::function<void(std::size_t)>& write) {
    text_.string(key);
    text_.pack().pack_map(count);
    for (std::size_t i = 0; i < count; ++i) {
      text_.string(std::to_string(i));
      write(i);
    }
  }

  /// An extension whose payload is [shape, dtype name, elements].
  void write_elements(ExtensionType type, DType dtype, const Shape& shape, ArrayStream& stream) {
    const std::size_t size = element_count(shape) * item_size(dtype);
    Text head;
    head.pack().pack_array(3).pack_array(shape.size());
    for (const std::size_t length : shape) head.pack().pack_uint64(length);
    head.string(dtype_name(dtype));
    head.pack().pack_bin(size);
    text_.pack().pack_ext(head.bytes.size() + size, static_cast<std::int8_t>(type));
    file_.append(std::exchange(text_.bytes, {}) + head.bytes);
    for (const std::uint64_t end = file_.size() + size; file_.size() < end;) {
      file_.append(stream.next());
    }
  }

  NewFile file_;
  Text text_;
};

}  // namespace

void write_msgpack(const std::filesystem::path& file, const OutputTree& tree) {
  if (tree.size() == 1 && tree[0].leaf.path.empty() && tree[0].leaf.kind != LeafKind::jax_array &&
      tree[0].leaf.kind != LeafKind::numpy_array) {
    unsupported("a lone number or string makes no msgpack checkpoint");
  }
  Writer(file).run(tree);
}

}  // namespace motoric
