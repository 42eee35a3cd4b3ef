#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "checkpoint/bytes/byte_reader.h"

/// What manifests and nodes have in common.
namespace motoric::ocdbt {

constexpr std::size_t max_entries = std::size_t{1} << 20U;

/// A path under the base that its table inherits. A node in this file passes on, in turn, the first
/// `base_length` bytes.
struct DataFile {
  std::string path;
  std::size_t base_length = 0;
};

/// A range of a file that is given by its index in a table.
struct Reference {
  std::size_t file = 0;
  std::uint64_t offset = 0;
  std::uint64_t length = 0;
};

/// Sorted strings, each stored as the bytes that it shares with the one before, and a suffix.
/// Another column may lie between the lengths and the suffixes, so they are read in two steps.
class PrefixedStrings {
 public:
  /// `count` is at least 1.
  PrefixedStrings(ByteReader& reader, std::size_t count);
  std::vector<std::string> read_suffixes(ByteReader& reader) const;

 private:
  std::vector<std::uint64_t> shared_;  ///< from the second string on
  std::vector<std::uint64_t> suffix_lengths_;
};

/// A count of at most `max_entries`.
std::size_t read_entry_count(ByteReader& reader);

std::vector<DataFile> read_file_table(ByteReader& reader);

/// Reads a column of file indices and one of offsets, and leaves the lengths at 0.
std::vector<Reference> read_places(ByteReader& reader, std::size_t count,
                                   std::span<const DataFile> files);
/// The same, followed by a column of lengths and three of statistics: how nodes are pointed to.
std::vector<Reference> read_node_references(ByteReader& reader, std::size_t count,
                                            std::span<const DataFile> files);

}  // namespace motoric::ocdbt
