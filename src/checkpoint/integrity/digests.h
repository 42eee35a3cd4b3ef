#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "checkpoint/integrity/hash.h"
#include "core/tree.h"

/// The digests that are saved with a tree. docs/convert.md defines their format.
namespace motoric::integrity {

constexpr std::string_view digests_name = "_DIGESTS";

/// Whether a relative path stays in a tree's folder, its step's or its run's.
bool is_within_reach(std::string_view name);

struct FileDigest {
  /// From the tree's folder. It may start with "../", to reach the step and the run.
  std::string name;
  Hash hash = 0;
  /// If so, every load checks it. If not, no load reads it, and it may be absent.
  bool is_needed = true;
};

struct Digests {
  Hash tree = 0;
  /// One for each array, in the order of the tree; none in a format that has checksums of its own.
  std::vector<Hash> arrays;
  std::vector<FileDigest> files;
};

/// Hashes all that leaves say but for the elements of arrays.
class TreeHasher {
 public:
  void add(const Leaf& leaf);
  Hash result() const { return hasher_.result(); }

 private:
  Hasher hasher_;
};

/// Text without a byte-order mark, and with LF for CRLF: git and editors change both unasked.
std::string normalise_text(std::string_view text);

/// Its length does not depend on the hashes.
std::string encode_digests(const Digests& digests);
/// Throws Malformed or Unsupported.
Digests decode_digests(std::string_view text);

}  // namespace motoric::integrity
