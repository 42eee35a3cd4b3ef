#pragma once

#include <functional>
#include <span>
#include <string>

#include "core/tree.h"

namespace motoric::cli {

/// What follows a leaf's name on its line. The texts must be printable.
struct Caption {
  std::string content;
  std::size_t bytes = 0;
  std::string remark;
};

/// The tree as lines of text, with each branch's size. `caption` takes the index of a leaf.
std::string draw_tree(std::span<const Leaf> leaves,
                      const std::function<Caption(std::size_t)>& caption);

/// "float32 [48, 512]", the start of a string, or the kind of an empty node.
std::string describe_leaf(const Leaf& leaf);

/// Python's name for an empty node: "None", "Dict", "List" or "Tuple".
std::string_view empty_node_name(LeafKind kind);

}  // namespace motoric::cli
