#pragma once

#include <optional>
#include <string>
#include <vector>

#include "checkpoint/integrity/digests.h"
#include "checkpoint/output_tree.h"
#include "checkpoint/tree_index.h"

/// Safetensors and npz hold only arrays under names. A leaf's name there is its keys joined by "/",
/// and a record that other tools ignore keeps the rest of the tree.
namespace motoric::flat {

struct Record {
  /// JSON: [[keys, value type, a string's text or a random key's implementation], ...]. The index
  /// of a sequence is a number among the keys.
  std::string tree;
  std::string digests;
};

struct Opened {
  TreeIndex index;
  std::optional<integrity::Digests> digests;
};

/// Takes an arranged tree. Throws Unsupported if two arrays would share a name.
std::string encode_tree(const OutputTree& tree);

/// Builds the tree of `arrays`, each of which has its name as its only key. With no record, names
/// are split at "/" if that makes a tree. Throws Malformed or Unsupported.
Opened decode(TreeIndex arrays, const std::optional<Record>& record);

/// Throws the error for a dtype that `format` lacks.
[[noreturn]] void refuse_dtype(const Leaf& leaf, std::string_view format);

}  // namespace motoric::flat
