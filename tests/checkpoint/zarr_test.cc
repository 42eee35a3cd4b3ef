#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "checkpoint/store/directory_store.h"
#include "checkpoint/zarr/fill_value.h"
#include "checkpoint/zarr/stored_array.h"
#include "core/text.h"
#include "fixtures.h"
#include "forge.h"

namespace motoric::test {
namespace {

constexpr std::uint16_t fill = 9999;

/// The positions in a grid, in C order.
std::vector<Shape> positions_in(const Shape& shape) {
  std::vector<Shape> positions{{}};
  for (const std::size_t size : shape) {
    std::vector<Shape> longer;
    for (const Shape& position : positions) {
      for (std::size_t i = 0; i < size; ++i) longer.emplace_back(position).push_back(i);
    }
    positions = std::move(longer);
  }
  return positions;
}

/// A plain writer, element by element, of a random uint16 array in a random encoding.
class RandomArray {
 public:
  RandomArray(std::uint64_t seed, const ScratchFolder& folder) : random_(seed) {
    for (std::size_t axis = pick(4); axis-- > 0;) {
      shape.push_back(1 + pick(7));
      inner_.push_back(1 + pick(3));
      per_shard_.push_back(sharded_ ? 1 + pick(2) : 1);
      chunk_.push_back(inner_.back() * per_shard_.back());
      grid_.push_back((shape.back() + chunk_.back() - 1) / chunk_.back());
      order_.insert(order_.begin() + pick(order_.size() + 1), order_.size());
    }
    if (!v3_) std::ranges::sort(order_);
    if (!v3_ && fortran_) std::ranges::reverse(order_);
    for (std::size_t i = pick(v3_ ? 4 : 2); i-- > 0;) {
      byte_codecs_.emplace_back(std::array{"zstd", "gzip", "crc32c"}[pick(v3_ ? 3 : 2)]);
    }
    expected.assign(element_count(shape), fill);
    for (const Shape& position : positions_in(grid_)) {
      if (pick(6) == 0) continue;
      folder.write(key(position), sharded_ ? encode_shard(position) : encode_chunk(position));
    }
  }

  std::string metadata() const { return v3_ ? v3_metadata() : v2_metadata(); }

  Shape shape;
  std::vector<std::uint16_t> expected;

 private:
  std::size_t pick(std::size_t count) { return random_.bits() % count; }

  std::string key(const Shape& position) const {
    std::vector<std::string> parts(v3_ ? 1 : 0, "c");
    for (const std::size_t index : position) parts.push_back(std::to_string(index));
    return parts.empty() ? "0" : join(parts, separator_);
  }

  /// `position` counts inner chunks.
  std::string encode_chunk(const Shape& position) {
    Shape stored_shape;
    for (const std::size_t axis : order_) stored_shape.push_back(inner_[axis]);
    std::string bytes;
    for (const Shape& stored : positions_in(stored_shape)) {
      Shape at(shape.size());
      for (std::size_t j = 0; j < at.size(); ++j) {
        at[order_[j]] = position[order_[j]] * inner_[order_[j]] + stored[j];
      }
      const auto value = static_cast<std::uint16_t>(random_.bits());
      std::size_t flat = 0;
      for (std::size_t axis = 0; axis < at.size(); ++axis) flat = flat * shape[axis] + at[axis];
      if (std::ranges::equal(at, shape, std::less{})) expected[flat] = value;
      bytes += bytes_of(big_endian_ ? __builtin_bswap16(value) : value);
    }
    for (const std::string& codec : byte_codecs_) {
      bytes = codec == "zstd" ? zstd(bytes) : codec == "gzip" ? gzip(bytes) : with_crc32c(bytes);
    }
    return bytes;
  }

  std::string encode_shard(const Shape& shard) {
    const std::size_t start = index_first_ ? 16 * element_count(per_shard_) + 4 : 0;
    std::string index, data;
    for (Shape position : positions_in(per_shard_)) {
      if (pick(6) == 0) {
        index.append(16, '\xff');
        continue;
      }
      for (std::size_t axis = 0; axis < shard.size(); ++axis) {
        position[axis] += shard[axis] * per_shard_[axis];
      }
      const std::string chunk = encode_chunk(position);
      index += bytes_of(std::array<std::uint64_t, 2>{start + data.size(), chunk.size()});
      data += chunk;
    }
    return index_first_ ? with_crc32c(index) + data : data + with_crc32c(index);
  }

  std::string v2_metadata() const {
    return fmt::format(
        R"({{"zarr_format":2,"shape":{},"chunks":{},"dtype":"{}u2","order":"{}","fill_value":{},
             "dimension_separator":"{}","filters":null,"compressor":{}}})",
        format_shape(shape), format_shape(chunk_), big_endian_ ? '>' : '<', fortran_ ? 'F' : 'C',
        fill, separator_, byte_codecs_.empty() ? "null" : R"({"id":")" + byte_codecs_[0] + "\"}");
  }

  std::string v3_metadata() const {
    std::string codecs = fmt::format(
        R"({{"name":"transpose","configuration":{{"order":{}}}}},
           {{"name":"bytes","configuration":{{"endian":"{}"}}}})",
        format_shape(order_), big_endian_ ? "big" : "little");
    for (const std::string& codec : byte_codecs_) codecs += R"(,{"name":")" + codec + "\"}";
    if (sharded_) {
      codecs = fmt::format(
          R"({{"name":"sharding_indexed","configuration":{{"chunk_shape":{},"codecs":[{}],
               "index_codecs":[{{"name":"bytes"}},{{"name":"crc32c"}}],"index_location":"{}"}}}})",
          format_shape(inner_), codecs, index_first_ ? "start" : "end");
    }
    return fmt::format(
        R"({{"zarr_format":3,"shape":{},"data_type":"uint16","fill_value":{},"codecs":[{}],
             "chunk_grid":{{"name":"regular","configuration":{{"chunk_shape":{}}}}},
             "chunk_key_encoding":{{"name":"default","configuration":{{"separator":"{}"}}}}}})",
        format_shape(shape), fill, codecs, format_shape(chunk_), separator_);
  }

  Random random_;
  bool v3_ = pick(3) > 0;
  bool sharded_ = v3_ && pick(2) == 0;
  bool index_first_ = pick(2) == 0;
  bool big_endian_ = pick(2) == 0;
  bool fortran_ = pick(2) == 0;
  std::string separator_ = pick(2) == 0 ? "." : "/";
  Shape inner_, per_shard_, chunk_, grid_, order_;
  std::vector<std::string> byte_codecs_;
};

zarr::Metadata decode(const std::string& text) {
  return zarr::decode_metadata(parse_json(text, "text"));
}

Array read_array(const ScratchFolder& folder, const std::string& metadata, bool may_omit = true) {
  return zarr::StoredArray(std::make_shared<DirectoryStore>(folder.path()), "",
                           std::make_shared<zarr::Metadata>(decode(metadata)), may_omit)
      .read();
}

std::string bytes_array(std::string_view shape, std::string_view chunks, std::string_view codecs) {
  return fmt::format(
      R"({{"zarr_format":3,"shape":{},"data_type":"uint8","fill_value":0,"codecs":[{}],
           "chunk_grid":{{"name":"regular","configuration":{{"chunk_shape":{}}}}},
           "chunk_key_encoding":{{"name":"v2"}}}})",
      shape, codecs, chunks);
}

std::string shards_of(std::string_view shape) {
  return fmt::format(R"({{"name":"sharding_indexed","configuration":{{"chunk_shape":{},
                          "codecs":["bytes"],"index_codecs":["bytes"]}}}})",
                     shape);
}

std::string fill_bytes(std::string_view json, DType dtype) {
  return text_of(zarr::decode_fill_value(parse_json(json, "text"), dtype));
}

TEST(Zarr, AnyGridOrderAndCodecsGiveWhatAPlainWriterStored) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    const ScratchFolder folder;
    const RandomArray written(seed, folder);
    const Array array = read_array(folder, written.metadata());
    ASSERT_EQ(array.shape(), written.shape);
    ASSERT_EQ(text_of(array.bytes()), text_of(std::as_bytes(std::span(written.expected))))
        << written.metadata();
  }
}

TEST(Zarr, AChunkLargerThanTheReadBufferStreams) {
  Random random(3);
  std::string bytes;
  while (bytes.size() < 800'000) bytes += bytes_of(random.bits() & 0x3f3f3f3f3f3f3f3fU);
  for (const std::string codec : {"zstd", "gzip"}) {
    const ScratchFolder folder;
    folder.write("0", codec == "zstd" ? zstd(bytes) : gzip(bytes));
    const std::string metadata = bytes_array("[800000]", "[800000]", R"("bytes",")" + codec + '"');
    EXPECT_TRUE(text_of(read_array(folder, metadata).bytes()) == bytes);
  }
}

TEST(Zarr, AShardMayItselfBeTransposedAndCompressed) {
  const ScratchFolder folder;
  folder.write("0.0", zstd("adbecf" + bytes_of(std::array<std::uint64_t, 6>{0, 2, 2, 2, 4, 2})));
  const std::string codecs = R"({"name":"transpose","configuration":{"order":[1,0]}},)" +
                             shards_of("[1,2]") + R"(,"zstd")";
  EXPECT_EQ(text_of(read_array(folder, bytes_array("[2,3]", "[2,3]", codecs)).bytes()), "abcdef");
}

TEST(Zarr, AShardsIndexIsChecked) {
  const auto is_refused = [](std::uint64_t offset, std::uint64_t length, std::string_view phrase) {
    const ScratchFolder folder;
    folder.write("0", "ab" + bytes_of(offset) + bytes_of(length));
    return fails_with(
        [&] { read_array(folder, bytes_array("[2]", "[2]", shards_of("[2]")), false); }, {phrase});
  };
  EXPECT_TRUE(is_refused(17, 2, "offset 17"));
  EXPECT_TRUE(is_refused(0, 3, "has 3 bytes"));
  EXPECT_TRUE(is_refused(~0ULL, ~0ULL, "lacks one of its chunks"));
}

TEST(Zarr, AnArrayMayHaveNoElements) {
  const std::string metadata = bytes_array("[0,3]", "[0,3]", R"("bytes")");
  EXPECT_EQ(read_array(ScratchFolder(), metadata).shape(), (Shape{0, 3}));
}

TEST(Zarr, ImpossibleMetadataIsRefusedBeforeMemoryIsTaken) {
  const auto is_refused = [](const std::string& metadata, std::string_view phrase) {
    return fails_with([&] { read_array(ScratchFolder(), metadata); }, {phrase});
  };
  const std::string plain = R"("bytes")";
  EXPECT_TRUE(is_refused(bytes_array("[-1]", "[1]", plain), "list of sizes"));
  EXPECT_TRUE(is_refused(bytes_array("[4]", "[0]", plain), "cannot make up"));
  EXPECT_TRUE(is_refused(bytes_array("[4]", "[2,2]", plain), "cannot make up"));
  EXPECT_TRUE(is_refused(bytes_array("[4]", "[4]", shards_of("[3]")), "do not divide"));
  EXPECT_TRUE(is_refused(bytes_array("[4]", "[4]", R"("zstd","bytes")"), "out of place"));
  EXPECT_TRUE(is_refused(bytes_array("[4]", "[4]", R"("bytes","blosc")"), "'blosc'"));
  EXPECT_TRUE(is_refused(bytes_array("[4]", "[4]", ""), "no zarr codec"));
  EXPECT_TRUE(is_refused(bytes_array("[9000000000]", "[1]", plain), "limit of 1,048,576 chunks"));
  EXPECT_TRUE(is_refused(bytes_array("[9000000000]", "[9000000000]", plain), "absent chunks"));
}

TEST(FillValue, EachFormGivesItsBits) {
  EXPECT_EQ(fill_bytes("true", DType::boolean), "\1");
  EXPECT_EQ(fill_bytes("-2", DType::int4), "\x0e");
  EXPECT_EQ(fill_bytes("18446744073709551615", DType::uint64), std::string(8, '\xff'));
  EXPECT_EQ(fill_bytes(R"("NaN")", DType::float32), bytes_of(0x7fc00000));
  EXPECT_EQ(fill_bytes(R"("0x7fc00001")", DType::float32), bytes_of(0x7fc00001));
  EXPECT_EQ(fill_bytes(R"("NaN")", DType::bfloat16), "\xc0\x7f");
  EXPECT_EQ(fill_bytes(R"("NaN")", DType::float8_e4m3fn), "\x7f");
  EXPECT_EQ(fill_bytes(R"("NaN")", DType::float8_e5m2fnuz), "\x80");
  EXPECT_EQ(fill_bytes("0.1", DType::float16), "\x66\x2e");
  EXPECT_EQ(fill_bytes(R"([1, "-Infinity"])", DType::complex64),
            bytes_of(std::array{1.F, -HUGE_VALF}));
  EXPECT_TRUE(fails_with([] { fill_bytes("256", DType::uint8); }, {"uint8"}));
  EXPECT_TRUE(fails_with([] { fill_bytes(R"("NaN")", DType::float4_e2m1fn); }, {"float4"}));
}

TEST(FillValue, EveryFiniteEightBitFloatRoundTrips) {
  for (const DType dtype : {DType::float8_e3m4, DType::float8_e4m3fn, DType::float8_e4m3fnuz,
                            DType::float8_e5m2, DType::float8_e5m2fnuz}) {
    for (unsigned bits = 0; bits < 256; ++bits) {
      const auto byte = static_cast<std::byte>(bits);
      const double value = decode_element(dtype, &byte);
      if (!std::isfinite(value)) continue;
      EXPECT_EQ(zarr::decode_fill_value(value, dtype), std::vector{byte}) << value;
    }
  }
}

}  // namespace
}  // namespace motoric::test
