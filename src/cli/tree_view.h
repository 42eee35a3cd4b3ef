#pragma once

#include <span>
#include <string>

#include "core/tree.h"

namespace motoric::cli {

/// The tree as lines of text, with each array's type and shape and each branch's size. `remarks`
/// has nothing, or a text to end the line of each leaf with.
std::string draw_tree(std::span<const Leaf> leaves, std::span<const std::string> remarks);

/// Python's name for an empty node: "None", "Dict", "List" or "Tuple".
std::string_view empty_node_name(LeafKind kind);

}  // namespace motoric::cli
