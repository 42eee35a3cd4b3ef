#pragma once

#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

#include "core/tree.h"

namespace motoric::orbax {

/// A tree as far as one of its metadata files tells. No such file has an array's dtype or shape.
struct Outline {
  enum class Origin {
    tree_metadata,
    /// It lists only JAX's arrays, under keys joined by dots. Splitting those is a guess.
    array_metadatas
  };

  Origin origin;
  std::vector<Leaf> leaves;
  /// For each leaf, the shape of one device's piece, if it is recorded.
  std::vector<std::optional<Shape>> write_shapes;
};

/// Takes _METADATA or array_metadatas/process_N as people paste them, with a title or a code fence
/// around the JSON. `source` names the text in errors of JSON syntax. Others are Malformed or
/// Unsupported.
Outline decode_outline(std::string_view text, std::string_view source);

/// Nothing unless `path` is a file that starts as one of those does, whatever its name.
std::optional<Outline> read_outline(const std::filesystem::path& path);

}  // namespace motoric::orbax
