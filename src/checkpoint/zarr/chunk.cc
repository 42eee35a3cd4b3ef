#include "checkpoint/zarr/chunk.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <numeric>

#include "checkpoint/bytes/crc32c.h"
#include "checkpoint/bytes/faults.h"
#include "checkpoint/limits.h"

namespace motoric::zarr {
namespace {

constexpr std::size_t checksum_bytes = 4;

Compression compression_of(ByteCodec codec) {
  return codec == ByteCodec::zstd ? Compression::zstd : Compression::deflate;
}

/// Undoes the codecs, last first, through memory. No stage may give more than `max_bytes`.
Extent undo(std::span<const ByteCodec> codecs, Extent bytes, std::size_t max_bytes) {
  for (std::size_t i = codecs.size(); i-- > 0;) {
    std::string data = bytes.read(max_bytes);
    if (codecs[i] == ByteCodec::crc32c) {
      data.resize(strip_crc32c(data).size());
    } else {
      data = decompress(compression_of(codecs[i]), data, max_bytes);
    }
    bytes = Extent::in_memory(bytes.file(), std::move(data));
  }
  return bytes;
}

/// More than any encoder makes of so many bytes.
std::size_t encoded_bound(std::size_t bytes) { return 2 * bytes + limits::mebibyte; }

void check_stored_size(const Chunk& chunk, DType dtype) {
  const std::size_t decoded = element_count(chunk.box.shape) * item_size(dtype);
  std::size_t least = decoded;
  bool exact = true;
  for (const ByteCodec codec : chunk.codecs->byte_codecs) {
    exact = exact && codec == ByteCodec::crc32c;
    least = codec == ByteCodec::crc32c ? least + checksum_bytes
                                       : least / greatest_ratio(compression_of(codec));
  }
  const std::uint64_t stored = chunk.bytes->size();
  if (stored < least || (exact && stored != least)) {
    malformed("a chunk {} {} bytes, but {} {} needs {}{}",
              stored < least ? "is cut short at" : "has", stored, dtype_name(dtype),
              format_shape(chunk.box.shape), exact ? "" : "at least ", least);
  }
}

void decode_elements(const Chunk& chunk, DType dtype, std::span<std::byte> output) {
  // A compressor that was applied first can write straight into the output.
  const std::span<const ByteCodec> codecs = chunk.codecs->byte_codecs;
  const bool streamed = !codecs.empty() && codecs.front() != ByteCodec::crc32c;
  const Extent bytes =
      undo(codecs.subspan(streamed ? 1 : 0), *chunk.bytes, encoded_bound(output.size()));
  if (streamed) {
    bytes.decompress_into(compression_of(codecs.front()), output);
  } else if (bytes.size() == output.size()) {
    bytes.read_into(output);
  } else {
    malformed("a chunk decodes to {} bytes, but {} are expected", bytes.size(), output.size());
  }
  if (chunk.codecs->big_endian) swap_byte_order(dtype, output);
}

/// Whether the stored elements are one unbroken run of the array.
bool is_contiguous(const Box& box, DType dtype) {
  const Strides stored = c_order_strides(box.shape, item_size(dtype));
  for (std::size_t axis = 0; axis < stored.size(); ++axis) {
    if (box.shape[axis] > 1 && box.strides[axis] != stored[axis]) return false;
  }
  return box.kept == box.shape;
}

/// Whether the kept elements are the first that are stored, in the array's order, and decode
/// without the rest. A small chunk takes less memory than its decoder.
bool is_worth_streaming(const Chunk& chunk, DType dtype) {
  const Box& box = chunk.box;
  const std::vector<ByteCodec>& codecs = chunk.codecs->byte_codecs;
  return element_count(box.shape) * item_size(dtype) > limits::mebibyte &&
         std::ranges::is_sorted(box.array_order()) &&
         std::equal(box.kept.begin() + 1, box.kept.end(), box.shape.begin() + 1) &&
         (codecs.empty() || (codecs.size() == 1 && codecs[0] != ByteCodec::crc32c));
}

ByteStream stream_stored(const Chunk& chunk, std::size_t size) {
  if (const auto& codecs = chunk.codecs->byte_codecs; !codecs.empty()) {
    return decompress_in_pieces(compression_of(codecs[0]), chunk.bytes->blocks(), size);
  }
  return [bytes = *chunk.bytes, done = std::size_t{0}](std::span<std::byte> output) mutable {
    bytes.slice(done, output.size()).read_into(output);
    done += output.size();
  };
}

void discard(const ByteStream& stream, std::size_t size) {
  std::vector<std::byte> waste(std::min(size, limits::mebibyte));
  for (; size > 0; size -= waste.size()) {
    waste.resize(std::min(size, waste.size()));
    stream(waste);
  }
}

Array read_shard_index(const Extent& shard, const Sharding& sharding, const Shape& index_shape) {
  const std::size_t size = checked_byte_size(DType::uint64, index_shape) +
                           checksum_bytes * sharding.index.byte_codecs.size();
  if (size > shard.size()) {
    malformed("a shard is cut short at {} bytes, and its index needs {}", shard.size(), size);
  }
  limits::metadata_bytes.check(size, "the index of a shard");
  Array index = allocate_array(DType::uint64, index_shape);
  try {
    unpack(shard.slice(sharding.index_at_start ? 0 : shard.size() - size, size), sharding.index,
           DType::uint64, Box::whole(index_shape, DType::uint64),
           [&](const Chunk& chunk) { decode_chunk(chunk, index); });
  } catch (const Malformed& cause) {
    malformed("a shard is cut short or altered, for in its index {}", cause.what());
  }
  return index;
}

void unpack_shard(const Extent& bytes, const Codecs& codecs, DType dtype, const Box& box,
                  const std::function<void(Chunk)>& visit) {
  const Sharding& sharding = *codecs.sharding;
  Shape index_shape;
  for (std::size_t axis = 0; axis < box.shape.size(); ++axis) {
    index_shape.push_back(box.shape[axis] / sharding.inner_shape[axis]);
  }
  index_shape.push_back(2);
  const std::size_t plain_bytes =
      checked_byte_size(dtype, box.shape) + checked_byte_size(DType::uint64, index_shape);
  const Extent shard = undo(codecs.byte_codecs, bytes, encoded_bound(plain_bytes));
  const Array index = read_shard_index(shard, sharding, index_shape);
  const Strides strides = c_order_strides(index_shape, sizeof(std::uint64_t));

  box.for_each_tile(sharding.inner_shape, [&](const Shape& position, Box tile) {
    struct {
      std::uint64_t offset, length;
    } entry{};
    const std::size_t at =
        std::inner_product(position.begin(), position.end(), strides.begin(), std::size_t{0});
    std::memcpy(&entry, index.bytes().data() + at, sizeof entry);
    constexpr std::uint64_t absent = std::numeric_limits<std::uint64_t>::max();
    if (entry.offset == absent && entry.length == absent) {
      visit({.box = std::move(tile)});
    } else {
      unpack(shard.slice(entry.offset, entry.length), sharding.inner, dtype, tile, visit);
    }
  });
}

}  // namespace

Box Box::whole(const Shape& shape, DType dtype) {
  return {shape, shape, c_order_strides(shape, item_size(dtype))};
}

Box Box::transposed(const std::vector<std::size_t>& order) const {
  return {permuted(shape, order), permuted(kept, order), permuted(strides, order), offset};
}

std::vector<std::size_t> Box::array_order() const {
  std::vector<std::size_t> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](std::size_t a, std::size_t b) {
    return strides[a] != strides[b] ? strides[a] > strides[b] : a < b;
  });
  return order;
}

void Box::for_each_tile(const Shape& tile_shape,
                        const std::function<void(const Shape&, Box)>& visit) const {
  if (element_count(kept) == 0) return;
  Shape grid(kept.size());
  for (std::size_t axis = 0; axis < grid.size(); ++axis) {
    grid[axis] = (kept[axis] - 1) / tile_shape[axis] + 1;
  }
  const std::size_t count = element_count(grid);
  check_chunk_count(count);
  Shape position(grid.size());
  for (std::size_t index = 0; index < count; ++index) {
    Box tile{tile_shape, tile_shape, strides, offset};
    for (std::size_t axis = grid.size(), rest = index; axis-- > 0; rest /= grid[axis]) {
      position[axis] = rest % grid[axis];
      const std::size_t start = position[axis] * tile_shape[axis];
      tile.kept[axis] = std::min(tile_shape[axis], kept[axis] - start);
      tile.offset += start * strides[axis];
    }
    visit(position, std::move(tile));
  }
}

void check_chunk_count(std::size_t count) { limits::chunks_per_array.check(count, "the array"); }

void unpack(const Extent& bytes, const Codecs& codecs, DType dtype, const Box& box,
            const std::function<void(Chunk)>& visit) {
  if (codecs.sharding) {
    unpack_shard(bytes, codecs, dtype, box.transposed(codecs.order), visit);
    return;
  }
  Chunk chunk{box.transposed(codecs.order), &codecs, bytes};
  check_stored_size(chunk, dtype);
  visit(std::move(chunk));
}

void decode_chunk(const Chunk& chunk, Array& array) {
  const Box& box = chunk.box;
  const DType dtype = array.dtype();
  const std::span<std::byte> target = array.bytes().subspan(box.offset);
  if (is_contiguous(box, dtype)) {
    decode_elements(chunk, dtype, target.first(element_count(box.shape) * item_size(dtype)));
    return;
  }
  Array stored = allocate_array(dtype, box.shape);
  decode_elements(chunk, dtype, stored.bytes());
  copy_box(box.kept, item_size(dtype), stored.bytes().data(),
           c_order_strides(box.shape, item_size(dtype)), target.data(), box.strides);
}

ByteStream stream_chunk(const Chunk& chunk, DType dtype) {
  if (!is_worth_streaming(chunk, dtype)) {
    const std::vector<std::size_t> order = chunk.box.array_order();
    auto kept = std::make_shared<Array>(allocate_array(dtype, permuted(chunk.box.kept, order)));
    const Strides strides = c_order_strides(kept->shape(), item_size(dtype));
    Chunk alone = chunk;
    alone.box.offset = 0;
    for (std::size_t i = 0; i < order.size(); ++i) alone.box.strides[order[i]] = strides[i];
    decode_chunk(alone, *kept);
    return stream_of(std::move(kept));
  }
  const std::size_t size = element_count(chunk.box.shape) * item_size(dtype);
  const std::size_t kept = element_count(chunk.box.kept) * item_size(dtype);
  return [stored = stream_stored(chunk, size), left = kept, overhang = size - kept, dtype,
          swaps = chunk.codecs->big_endian](std::span<std::byte> output) mutable {
    stored(output);
    if (swaps) swap_byte_order(dtype, output);
    left -= output.size();
    if (left == 0) discard(stored, overhang);  // a checksum comes last
  };
}

}  // namespace motoric::zarr
