#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "checkpoint/checkpoint.h"

namespace motoric {

/// A leaf to be saved. An array is opened once, when its turn comes.
struct OutputLeaf {
  Leaf leaf;
  std::function<ByteStream()> open;
  const Leaf* original = nullptr;  ///< in the checkpoint that it is copied from, if any

  static OutputLeaf of(Path path, Array array, LeafKind kind = LeafKind::jax_array);
  /// Takes one of `checkpoint.leaves()`.
  static OutputLeaf of(const Checkpoint& checkpoint, const Leaf& leaf);

  ArrayStream stream() const { return {leaf, leaf.byte_size() > 0 ? open() : nullptr}; }
};

/// In any order. Each dict keeps its keys in the order in which they first appear.
using OutputTree = std::vector<OutputLeaf>;

OutputTree tree_of(const Checkpoint& checkpoint);

/// Puts the leaves in depth-first order. Throws Malformed if they make no tree, and Unsupported for
/// one that could not be read back.
void arrange(OutputTree& tree);

/// A file that is saved with a tree, such as its configuration.
struct SideFile {
  std::string name;  ///< a relative path
  /// The bytes, or a file to copy.
  std::variant<std::string, std::filesystem::path> content;
  /// Whether every load checks it. If not, only `verify` and `convert` do.
  bool is_needed = true;
};

}  // namespace motoric
