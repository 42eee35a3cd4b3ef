#pragma once

#include <functional>
#include <optional>

#include "checkpoint/array_stream.h"
#include "checkpoint/bytes/layout.h"
#include "checkpoint/io/extent.h"
#include "checkpoint/zarr/metadata.h"

namespace motoric::zarr {

/// Where the elements of a chunk belong in an array.
struct Box {
  Shape shape;  ///< as stored
  Shape kept;   ///< the part that does not overhang the array
  Strides strides;
  std::size_t offset = 0;  ///< of the first element, in bytes

  static Box whole(const Shape& shape, DType dtype);
  Box transposed(const std::vector<std::size_t>& order) const;
  /// The stored axes, in the order that they have in the array.
  std::vector<std::size_t> array_order() const;
  /// Calls `visit` for the tiles of a regular grid that hold kept elements, in C order, with each
  /// one's position in the grid. Throws Unsupported if they are too many.
  void for_each_tile(const Shape& tile_shape,
                     const std::function<void(const Shape& position, Box tile)>& visit) const;
};

/// The smallest unit that decodes alone: a chunk that is no shard.
struct Chunk {
  Box box;  ///< along the stored axes
  const Codecs* codecs = nullptr;
  std::optional<Extent> bytes;  ///< nothing if the chunk is absent
};

/// Throws Unsupported if one array may not have so many.
void check_chunk_count(std::size_t count);

/// Calls `visit` for the chunk that `bytes` holds or, for a shard, reads its index and calls it for
/// each chunk inside. A chunk with too few bytes for its shape is Malformed, so the sizes of those
/// that pass are safe to allocate.
void unpack(const Extent& bytes, const Codecs& codecs, DType dtype, const Box& box,
            const std::function<void(Chunk)>& visit);

/// Writes the kept elements of a chunk that is not absent into their array. Throws Malformed.
void decode_chunk(const Chunk& chunk, Array& array);

/// The kept elements of a chunk that is not absent, in the array's order of axes. The stream throws
/// Malformed. It holds the whole chunk only if that is small, transposed, or has several codecs.
ByteStream stream_chunk(const Chunk& chunk, DType dtype);

}  // namespace motoric::zarr
