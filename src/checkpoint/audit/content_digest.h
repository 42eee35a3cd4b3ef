#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "checkpoint/checkpoint.h"

namespace motoric {

/// A leaf under its keys joined by "/", which is all that every format keeps of a path.
struct NamedLeaf {
  std::string name;
  const Leaf* leaf;
};

/// All but the empty nodes, in the order of their names' bytes.
std::vector<NamedLeaf> content_of(const Checkpoint& checkpoint);

/// The size of all the arrays, decoded.
std::size_t content_bytes(const Checkpoint& checkpoint);

/// Sees the elements of an array as they are read.
using PieceVisitor = std::function<void(std::span<const std::byte>)>;

/// Of an array's elements in C order, or of a string's bytes.
std::string sha256_of_leaf(const Checkpoint& checkpoint, const Leaf& leaf,
                           const PieceVisitor& visit = {});

/// Names what a tree holds, however it is stored. docs/verify.md defines it.
class ContentDigest {
 public:
  /// Reads the next leaf of `content_of`.
  void add(const Checkpoint& checkpoint, const NamedLeaf& entry, const PieceVisitor& visit = {});
  /// "v1:" and 64 hexadecimal digits.
  std::string finish() const;

 private:
  std::string listing_ = "motoric content 1\n";
};

/// A digest as `finish` gives it, from one as a user typed it. Throws if it is none.
std::string parse_content_digest(std::string_view text);

/// Why a tree is not the one that was pinned, and what to do.
std::string explain_other_digest(const std::filesystem::path& tree, std::string_view found,
                                 std::string_view expected);

/// Reads every array, and throws unless the tree has the digest `expected`.
void expect_content(const Checkpoint& checkpoint, std::string_view expected);

}  // namespace motoric
