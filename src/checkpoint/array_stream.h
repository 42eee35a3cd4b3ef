#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>

#include "core/tree.h"

namespace motoric {

/// Fills its argument with the next bytes of an array, in C order. Each call takes whole elements,
/// and the calls together take the array exactly. The last one also makes the checks that need all
/// the bytes.
using ByteStream = std::function<void(std::span<std::byte>)>;

/// Streams an array that is in memory.
ByteStream stream_of(std::shared_ptr<const Array> array);

/// The elements of one array, in C order, a piece at a time. Every piece but the last has
/// `piece_elements` of them, so two arrays of one shape can be walked side by side.
class ArrayStream {
 public:
  static constexpr std::size_t piece_elements = std::size_t{1} << 16U;

  ArrayStream(const Leaf& leaf, ByteStream bytes);

  /// The piece lasts until the next call, and is empty at the end. Some damage shows only with the
  /// last piece, so trust none until then.
  std::span<const std::byte> next();

 private:
  ByteStream bytes_;
  std::size_t left_;
  Array buffer_;
};

}  // namespace motoric
