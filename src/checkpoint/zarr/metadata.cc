#include "checkpoint/zarr/metadata.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <numeric>

#include "checkpoint/bytes/faults.h"
#include "checkpoint/bytes/layout.h"
#include "checkpoint/limits.h"
#include "checkpoint/numpy/typestr.h"
#include "checkpoint/zarr/fill_value.h"

namespace motoric::zarr {
namespace {

/// Null if `object` lacks the key, or is no object.
const Json& field(const Json& object, std::string_view key) {
  static const Json null;
  const auto found = object.find(key);
  return found == object.end() ? null : *found;
}

std::string text_field(const Json& object, std::string_view key, const char* fallback = nullptr) {
  const Json& value = field(object, key);
  if (value.is_null() && fallback != nullptr) return fallback;
  if (!value.is_string()) malformed("zarr's '{}' is absent or is not text", key);
  return value.get<std::string>();
}

/// Whether the field is `yes`. It must be that or `no`, or be absent if there is a fallback.
bool choice_field(const Json& object, std::string_view key, std::string_view yes,
                  std::string_view no, const char* fallback = nullptr) {
  const std::string value = text_field(object, key, fallback);
  if (value != yes && value != no) {
    malformed("zarr's '{}' is '{}', but must be '{}' or '{}'", key, value, yes, no);
  }
  return value == yes;
}

Shape sizes_field(const Json& object, std::string_view key) {
  const Json& list = field(object, key);
  if (!list.is_array() || !std::ranges::all_of(list, &Json::is_number_unsigned)) {
    malformed("zarr's '{}' is absent or is not a list of sizes", key);
  }
  return list.get<Shape>();
}

Shape chunk_shape_field(const Json& object, std::string_view key, const Shape& whole) {
  Shape shape = sizes_field(object, key);
  bool fits = shape.size() == whole.size();
  for (std::size_t axis = 0; fits && axis < shape.size(); ++axis) {
    fits = shape[axis] > 0 || whole[axis] == 0;
  }
  if (!fits) {
    malformed("chunks of {} cannot make up {}", format_shape(shape), format_shape(whole));
  }
  return shape;
}

std::vector<std::size_t> identity_order(std::size_t rank) {
  std::vector<std::size_t> order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

DType named_dtype(const std::string& name) {
  const std::optional<DType> dtype = find_dtype(name);
  if (!dtype) unsupported("the dtype '{}' is not supported", name);
  return *dtype;
}

void read_geometry(Metadata& metadata, const Json& json, const Json& grid, std::string_view key) {
  metadata.shape = sizes_field(json, "shape");
  metadata.chunk_shape = chunk_shape_field(grid, key, metadata.shape);
  checked_byte_size(metadata.dtype, metadata.shape);
  checked_byte_size(metadata.dtype, metadata.chunk_shape);
}

Metadata decode_v2(const Json& json) {
  Metadata metadata;
  if (field(json, "dtype").is_array()) unsupported("a dtype of records is not supported");
  const std::string dtype = text_field(json, "dtype");
  const std::optional<StoredType> type = parse_typestr(dtype);
  metadata.dtype = type ? type->dtype : named_dtype(dtype);
  read_geometry(metadata, json, json, "chunks");
  metadata.key_separator = choice_field(json, "dimension_separator", "/", ".", ".") ? '/' : '.';

  Codecs& codecs = metadata.codecs;
  codecs.big_endian = type && type->big_endian;
  codecs.order = identity_order(metadata.shape.size());
  if (choice_field(json, "order", "F", "C")) std::ranges::reverse(codecs.order);
  for (const Json& filter : field(json, "filters")) {
    unsupported("the zarr filter '{}' is not supported", text_field(filter, "id"));
  }
  if (const Json& compressor = field(json, "compressor"); !compressor.is_null()) {
    const std::string name = text_field(compressor, "id");
    if (name != "zstd" && name != "gzip" && name != "zlib") {
      unsupported("the zarr compressor '{}' is not supported", name);
    }
    codecs.byte_codecs = {name == "zstd" ? ByteCodec::zstd : ByteCodec::deflate};
  }
  return metadata;
}

/// Reads version 3's lists of codecs, which shards nest.
class CodecReader {
 public:
  Codecs read(const Json& list, Shape shape) {
    if (!list.is_array()) malformed("zarr's list of codecs is absent");
    Codecs codecs{.order = identity_order(shape.size())};
    bool is_bytes = false;  // whether the codecs so far have turned elements into bytes
    for (const Json& codec : list) {
      if (++count_ > limits::codecs) unsupported("it has more than {} codecs", limits::codecs);
      const std::string name =
          codec.is_string() ? codec.get<std::string>() : text_field(codec, "name");
      const Json& options = field(codec, "configuration");
      const bool takes_bytes = name == "zstd" || name == "gzip" || name == "crc32c";
      if (takes_bytes) {
        codecs.byte_codecs.push_back(name == "zstd"   ? ByteCodec::zstd
                                     : name == "gzip" ? ByteCodec::deflate
                                                      : ByteCodec::crc32c);
      } else if (name == "transpose") {
        transpose(options, codecs.order, shape);
      } else if (name == "bytes") {
        codecs.big_endian = choice_field(options, "endian", "big", "little", "little");
      } else if (name == "sharding_indexed") {
        codecs.sharding = std::make_shared<const Sharding>(read_sharding(options, shape));
      } else {
        unsupported("the zarr codec '{}' is not supported", name);
      }
      if (takes_bytes != is_bytes) malformed("the zarr codec '{}' is out of place", name);
      is_bytes = name != "transpose";
    }
    if (!is_bytes) malformed("no zarr codec turns the elements into bytes");
    return codecs;
  }

 private:
  static void transpose(const Json& options, std::vector<std::size_t>& order, Shape& shape) {
    const std::vector<std::size_t> axes = sizes_field(options, "order");
    if (!std::ranges::is_permutation(axes, order)) {
      malformed("the transposition {} does not fit {} axes", format_shape(axes), order.size());
    }
    order = permuted(order, axes);
    shape = permuted(shape, axes);
  }

  Sharding read_sharding(const Json& options, const Shape& shape) {
    Sharding sharding{.inner_shape = chunk_shape_field(options, "chunk_shape", shape)};
    Shape index_shape;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const std::size_t inner = sharding.inner_shape[axis];
      if (inner == 0 || shape[axis] % inner != 0) {
        malformed("inner chunks of {} do not divide a shard of {}",
                  format_shape(sharding.inner_shape), format_shape(shape));
      }
      index_shape.push_back(shape[axis] / inner);
    }
    index_shape.push_back(2);
    sharding.inner = read(field(options, "codecs"), sharding.inner_shape);
    sharding.index = read(field(options, "index_codecs"), index_shape);
    const std::vector<ByteCodec>& outer = sharding.index.byte_codecs;
    if (sharding.index.sharding ||
        std::ranges::count(outer, ByteCodec::crc32c) != std::ssize(outer)) {
      malformed("a shard's index has codecs that give it no fixed size");
    }
    sharding.index_at_start = choice_field(options, "index_location", "start", "end", "end");
    return sharding;
  }

  std::size_t count_ = 0;
};

Metadata decode_v3(const Json& json) {
  Metadata metadata;
  const Json& type = field(json, "data_type");
  metadata.dtype =
      named_dtype(type.is_object() ? text_field(type, "name") : text_field(json, "data_type"));
  const Json& grid = field(json, "chunk_grid");
  if (const std::string name = text_field(grid, "name"); name != "regular") {
    unsupported("the zarr chunk grid '{}' is not supported", name);
  }
  read_geometry(metadata, json, field(grid, "configuration"), "chunk_shape");
  for (const Json& transformer : field(json, "storage_transformers")) {
    unsupported("the zarr storage transformer '{}' is not supported",
                text_field(transformer, "name"));
  }

  const Json& keys = field(json, "chunk_key_encoding");
  metadata.keys_start_with_c = choice_field(keys, "name", "default", "v2");
  const bool slash = choice_field(field(keys, "configuration"), "separator", "/", ".",
                                  metadata.keys_start_with_c ? "/" : ".");
  metadata.key_separator = slash ? '/' : '.';
  metadata.codecs = CodecReader().read(field(json, "codecs"), metadata.chunk_shape);
  return metadata;
}

}  // namespace

std::string Metadata::chunk_key(const Shape& position) const {
  std::string key = keys_start_with_c ? "c" : "";
  for (const std::size_t index : position) {
    if (!key.empty()) key += key_separator;
    key += std::to_string(index);
  }
  return key.empty() ? "0" : key;
}

std::string key_prefix(std::string name) {
  if (!name.empty() && !name.ends_with('/')) name += '/';
  return name;
}

Metadata decode_metadata(const Json& json) {
  const Json& version = field(json, "zarr_format");
  if (!version.is_number_unsigned()) malformed("'zarr_format' is absent or is not a version");
  const auto number = version.get<std::uint64_t>();
  if (number != 2 && number != 3) unsupported("zarr version {} is not supported", number);
  Metadata metadata = number == 2 ? decode_v2(json) : decode_v3(json);
  if (const Json& fill = field(json, "fill_value"); !fill.is_null()) {
    metadata.fill_value = decode_fill_value(fill, metadata.dtype);
  }
  return metadata;
}

}  // namespace motoric::zarr
