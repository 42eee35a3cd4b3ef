#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/tree.h"

namespace motoric {

/// Flax's extension types, and the last Orbax's.
enum class ExtensionType { ndarray = 1, complex_number = 2, numpy_scalar = 3, tuple = 4 };

/// Marks a map that stands for one array.
constexpr std::string_view chunked_array_key = "__msgpack_chunked_array__";

/// A leaf of a tree that Flax or older Orbax saved as msgpack, and where its elements are.
struct MsgpackLeaf {
  Leaf leaf;
  /// If so the leaf has only a path: it stands for the zarr array of that name.
  bool is_placeholder = false;
  /// The elements are these views of the file, joined...
  std::vector<std::string_view> parts;
  /// ...or, for a number that msgpack encodes in its own way, these bytes.
  std::string number;
};

/// Lists the leaves, in the order of the file, without looking at the elements of any array.
/// Throws Malformed or Unsupported.
std::vector<MsgpackLeaf> index_msgpack(std::string_view file);

}  // namespace motoric
