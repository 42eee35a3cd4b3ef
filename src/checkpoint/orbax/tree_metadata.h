#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/tree.h"

namespace motoric::orbax {

/// What the file _METADATA says. Shapes and dtypes are not in it.
struct TreeMetadata {
  struct Entry {
    Path path;
    std::string value_type;  ///< "jax.Array", "scalar", "None", or a custom handler's name
    /// For a value that is not an empty node, this means that the msgpack file has it.
    bool skip_deserialize = false;
  };

  /// Depth first: a dict's children in the order of the file, and a sequence's by index.
  std::vector<Entry> entries;
  bool use_ocdbt = false;
  /// Whether even chunks that equal the fill value were stored.
  bool stores_every_chunk = false;
};

/// `source` names the text in errors of JSON syntax. Others are Malformed or Unsupported.
TreeMetadata decode_tree_metadata(std::string_view text, std::string_view source);

}  // namespace motoric::orbax
