#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/json.h"
#include "core/tree.h"

namespace motoric::orbax {

/// What the file _METADATA says. Shapes and dtypes are not in it.
struct TreeMetadata {
  struct Entry {
    Path path;
    std::string value_type;  ///< "jax.Array", "scalar", "None", or a custom handler's name
    /// For a value that is not an empty node, this means that the msgpack file has it.
    bool skip_deserialize = false;
    std::optional<Shape> write_shape;  ///< of one device's piece
  };

  /// Depth first: a dict's children in the order of the file, and a sequence's by index.
  std::vector<Entry> entries;
  bool use_ocdbt = false;
  /// Whether even chunks that equal the fill value were stored.
  bool stores_every_chunk = false;
  bool has_digests = false;
};

/// The field of _METADATA, ignored by Orbax, by which the loss of the digests' file shows.
constexpr std::string_view digests_field = "motoric_digests";

/// Nothing for a custom handler's name.
std::optional<LeafKind> kind_of(std::string_view value_type);
/// For any kind but `unreadable`.
std::string_view value_type_of(LeafKind kind);

/// Takes each value that `scan_json` finds under a "write_shape".
void extend_write_shape(std::optional<Shape>& shape, const Json& value);

/// `source` names the text in errors of JSON syntax. Others are Malformed or Unsupported.
TreeMetadata decode_tree_metadata(std::string_view text, std::string_view source);

}  // namespace motoric::orbax
