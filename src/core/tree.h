#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "core/array.h"

namespace motoric {

/// One step down a tree: a name in a dict, or an index, in decimal, in a list or tuple.
struct Key {
  std::string name;
  bool is_index = false;

  bool operator==(const Key&) const = default;
};

using Path = std::vector<Key>;

/// The keys joined by `separator`, unescaped.
std::string join_path(const Path& path, char separator = '/');

enum class LeafKind {
  jax_array,
  numpy_array,
  scalar,  ///< a Python number, held as an array of shape []
  string,
  none,  ///< this and the next three are empty nodes, which store nothing
  empty_dict,
  empty_list,
  empty_tuple,
  unreadable,  ///< of a type or encoding that is not supported; other leaves stay readable
};

/// What a checkpoint says of one leaf, short of an array's elements.
struct Leaf {
  Path path;
  LeafKind kind = LeafKind::none;
  DType dtype = DType::float32;
  Shape shape;
  std::string text;       ///< a string's content, or why the leaf is unreadable
  std::string prng_impl;  ///< "threefry2x32" or the like, if the array is a typed random key

  bool is_array() const {
    return kind == LeafKind::jax_array || kind == LeafKind::numpy_array || kind == LeafKind::scalar;
  }
  bool is_empty() const { return kind >= LeafKind::none && kind <= LeafKind::empty_tuple; }
  /// The size of an array's elements once decoded; 0 for any other leaf.
  std::size_t byte_size() const { return is_array() ? element_count(shape) * item_size(dtype) : 0; }
};

}  // namespace motoric
