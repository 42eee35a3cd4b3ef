#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "checkpoint/io/disk.h"

namespace motoric::ocdbt {

/// Writes a database of one version: a data file with the values and then the b-tree, and a
/// manifest. Only keys and small values stay in memory.
class Writer {
 public:
  explicit Writer(std::filesystem::path folder);

  /// Keys may come in any order, but only once. The value is what is appended until the next key.
  void start(std::string key);
  void append(std::string_view bytes);
  void finish();

 private:
  struct Entry {
    std::string key;
    std::string inline_value;
    std::uint64_t offset = 0;
    std::uint64_t length = 0;
  };
  /// A node that is written, and the statistics of all that is under it.
  struct Subtree {
    std::string first_key;
    std::uint64_t offset = 0;
    std::uint64_t length = 0;
    std::uint64_t keys = 0;
    std::uint64_t node_bytes = 0;
    std::uint64_t value_bytes = 0;
  };

  Subtree write_leaf(std::span<const Entry> entries);
  Subtree write_interior(std::span<const Subtree> children);
  Subtree write_node(std::string_view body, Subtree subtree);
  void write_manifest(const Subtree& root, char height) const;

  std::filesystem::path folder_;
  std::string data_name_;
  NewFile data_;
  std::vector<Entry> entries_;
};

}  // namespace motoric::ocdbt
