#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

#include "checkpoint/bytes/decompress.h"

namespace motoric {

using SharedPath = std::shared_ptr<const std::filesystem::path>;

/// Where some stored bytes are: a range of a file, or of memory that was decoded from one. It is
/// cheap to copy, and touches the file only when asked to read.
class Extent {
 public:
  /// Throws Malformed if the range passes the size of any possible file.
  Extent(SharedPath file, std::uint64_t offset, std::uint64_t size);
  static Extent in_memory(SharedPath origin, std::string bytes);
  /// Throws unless the file is there.
  static Extent whole_file(const std::filesystem::path& file);

  const SharedPath& file() const { return file_; }
  std::uint64_t size() const { return size_; }
  /// How long the file must be to hold these bytes; 0 if they are in memory.
  std::uint64_t needed_file_size() const { return memory_ ? 0 : offset_ + size_; }
  /// Throws unless the file is that long.
  void require_present() const;

  /// Throws Malformed unless the part lies inside.
  Extent slice(std::uint64_t offset, std::uint64_t size) const;

  /// Throws Malformed if there are more than `max_bytes`.
  std::string read(std::size_t max_bytes) const;
  /// `output` has exactly `size()` bytes.
  void read_into(std::span<std::byte> output) const;
  /// Streams the bytes through a small buffer. They must decode to exactly `output`.
  void decompress_into(Compression compression, std::span<std::byte> output) const;
  /// The bytes in order, a block at a time. No file stays open between blocks.
  NextBlock blocks() const;

 private:
  SharedPath file_;
  std::shared_ptr<const std::string> memory_;
  std::uint64_t offset_;
  std::uint64_t size_;
};

}  // namespace motoric
