#include "checkpoint/output_tree.h"

#include <nlohmann/json.hpp>

#include "checkpoint/bytes/faults.h"
#include "checkpoint/bytes/layout.h"
#include "checkpoint/limits.h"
#include "checkpoint/tree_order.h"
#include "core/json.h"
#include "core/text.h"

namespace motoric {
namespace {

void check_leaf(const Leaf& leaf) {
  limits::tree_depth.check(leaf.path.size(), "its nesting");
  if (leaf.kind == LeafKind::unreadable) {
    unsupported("the leaf '{}' cannot be read: {}", join_path(leaf.path), leaf.text);
  }
  if (leaf.is_array()) checked_byte_size(leaf.dtype, leaf.shape);
  try {
    Json(join_path(leaf.path) + '/' + leaf.text).dump();
  } catch (const Json::type_error&) {
    unsupported("the name or text of the leaf '{}' is not UTF-8", printable(join_path(leaf.path)));
  }
}

}  // namespace

OutputLeaf OutputLeaf::of(Path path, Array array, LeafKind kind) {
  Leaf leaf{std::move(path), kind, array.dtype(), array.shape()};
  return {std::move(leaf),
          [shared = std::make_shared<const Array>(std::move(array))] { return stream_of(shared); }};
}

OutputLeaf OutputLeaf::of(const Checkpoint& checkpoint, const Leaf& leaf) {
  return {leaf, [checkpoint, &leaf] { return checkpoint.stream_bytes(leaf); }, &leaf};
}

OutputTree tree_of(const Checkpoint& checkpoint) {
  OutputTree tree;
  tree.reserve(checkpoint.leaves().size());
  for (const Leaf& leaf : checkpoint.leaves()) tree.push_back(OutputLeaf::of(checkpoint, leaf));
  return tree;
}

void arrange(OutputTree& tree) {
  limits::leaves.check(tree.size(), "its tree");
  for (const OutputLeaf& entry : tree) check_leaf(entry.leaf);
  if (!sort_depth_first(tree, [](const OutputLeaf& entry) { return &entry.leaf.path; })) {
    malformed("the path of one leaf leads on to others");
  }
}

}  // namespace motoric
