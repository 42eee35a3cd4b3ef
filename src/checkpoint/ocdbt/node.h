#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "checkpoint/ocdbt/tables.h"

namespace motoric::ocdbt {

/// A b-tree node. Its keys are relative to the prefix that it inherits.
struct Node {
  struct Entry {
    std::string key;
    /// A leaf's value, or an interior node's child.
    Reference target;
    /// If so, the target is a range of this node's own body, and names no file.
    bool is_inline = false;
    /// How much of the key the child inherits.
    std::size_t child_prefix_length = 0;
  };

  unsigned height = 0;  ///< 0 for a leaf
  std::vector<DataFile> files;
  std::vector<Entry> entries;
};

/// Takes the body of an envelope. Throws Malformed or Unsupported.
Node decode_node(std::string_view body);

}  // namespace motoric::ocdbt
