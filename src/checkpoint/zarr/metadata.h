#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/array.h"
#include "core/json.h"

/// Zarr cuts an array into a regular grid of chunks, and stores each under a key of its own.
namespace motoric::zarr {

enum class ByteCodec { zstd, deflate, crc32c };

struct Sharding;

/// How one chunk became bytes, in the order of writing. Version 2 is a special case of version 3.
struct Codecs {
  /// Stored axis j is the chunk's axis `order[j]`.
  std::vector<std::size_t> order;
  /// If set, the chunk is a shard of smaller ones. If not, its elements follow in C order.
  std::shared_ptr<const Sharding> sharding;
  bool big_endian = false;
  std::vector<ByteCodec> byte_codecs;
};

struct Sharding {
  Shape inner_shape;  ///< along the stored axes; it divides the shard's shape
  Codecs inner;
  /// For the index, an array of uint64 [inner chunks along each axis..., 2]: offset and length.
  Codecs index;
  bool index_at_start = false;
};

struct Metadata {
  DType dtype = DType::float32;
  Shape shape;
  Shape chunk_shape;
  Codecs codecs;
  /// The bytes of one element.
  std::optional<std::vector<std::byte>> fill_value;
  bool keys_start_with_c = false;
  char key_separator = '.';

  /// The key of the chunk at a position in the grid: "1.0" or "c/1/0".
  std::string chunk_key(const Shape& position) const;
};

constexpr std::string_view v2_metadata_key = ".zarray";
constexpr std::string_view v3_metadata_key = "zarr.json";

/// What the keys of the array called `name` start with.
std::string key_prefix(std::string name);

/// Takes either version. Throws Malformed, or Unsupported with the name of the type or codec.
Metadata decode_metadata(const Json& json);

}  // namespace motoric::zarr
