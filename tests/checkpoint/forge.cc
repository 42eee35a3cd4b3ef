#include "forge.h"

#include <zlib.h>
#include <zstd.h>

#include "checkpoint/bytes/crc32c.h"

namespace motoric::test {

std::string text_of(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::string varints(std::initializer_list<std::uint64_t> values) {
  std::string bytes;
  for (std::uint64_t value : values) {
    for (; value >= 0x80; value >>= 7U) bytes += static_cast<char>(value | 0x80U);
    bytes += static_cast<char>(value);
  }
  return bytes;
}

std::string with_crc32c(const std::string& bytes) { return bytes + bytes_of(crc32c(bytes)); }

std::string zstd(std::string_view bytes) {
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  ZSTD_CCtx* const context = ZSTD_createCCtx();
  ZSTD_CCtx_setParameter(context, ZSTD_c_contentSizeFlag, 0);
  frame.resize(ZSTD_compress2(context, frame.data(), frame.size(), bytes.data(), bytes.size()));
  ZSTD_freeCCtx(context);
  return frame;
}

std::string gzip(std::string_view bytes) {
  std::string input(bytes);
  std::string output(2 * bytes.size() + 64, '\0');
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(input.data()),
                  .avail_in = static_cast<uInt>(input.size()),
                  .next_out = reinterpret_cast<Bytef*>(output.data()),
                  .avail_out = static_cast<uInt>(output.size())};
  constexpr int gzip_wrapping = 16;
  deflateInit2(&stream, 1, Z_DEFLATED, MAX_WBITS + gzip_wrapping, 8, Z_DEFAULT_STRATEGY);
  deflate(&stream, Z_FINISH);
  output.resize(stream.total_out);
  deflateEnd(&stream);
  return output;
}

std::string envelope(std::string_view magic, const std::string& body, std::uint64_t version,
                     std::uint64_t compression) {
  const std::string rest = varints({version, compression}) + body;
  return with_crc32c(std::string(magic) + bytes_of<std::uint64_t>(rest.size() + 16) + rest);
}

std::string file_table(std::string_view path, std::size_t base_length) {
  return varints({1, path.size(), base_length}) + std::string(path);
}

std::string manifest_body(const std::string& table, std::uint8_t height, std::uint64_t offset,
                          std::uint64_t length) {
  const std::string settings = std::string(16, 'u') + varints({0, 1024, 100'000'000, 4, 0});
  const std::string version = varints({1, 1}) + bytes_of(height) +
                              varints({0, offset, length, 0, 0, 0}) + bytes_of<std::uint64_t>(0);
  return settings + table + version + varints({0});
}

std::string leaf_body(const std::map<std::string, std::string>& values) {
  std::string key_lengths, keys, value_lengths, contents;
  for (const auto& [key, value] : values) {
    key_lengths += varints({key.size()});
    keys += key;
    value_lengths += varints({value.size()});
    contents += value;
  }
  const std::string shared(values.size() - 1, '\0');
  const std::string kinds(values.size(), '\0');
  return varints({0, 0, values.size()}) + shared + key_lengths + keys + value_lengths + kinds +
         contents;
}

namespace {

/// Msgpack's forms with a 16-bit big-endian length.
std::string sized(char mark, std::size_t size) {
  return {mark, static_cast<char>(size >> 8U), static_cast<char>(size)};
}

}  // namespace

std::string packed_string(std::string_view text) {
  return sized('\xda', text.size()) + std::string(text);
}

std::string packed_extension(char type, const std::string& payload) {
  return sized('\xc8', payload.size()) + type + payload;
}

std::string packed_array(std::initializer_list<char> shape, std::string_view dtype,
                         const std::string& elements) {
  return packed_extension(1, "\x93" + sized('\xdc', shape.size()) + std::string(shape) +
                                 packed_string(dtype) + sized('\xc5', elements.size()) + elements);
}

std::string packed_map(std::initializer_list<std::pair<std::string_view, std::string>> members) {
  std::string bytes(1, static_cast<char>(0x80 + members.size()));
  for (const auto& [key, value] : members) bytes += packed_string(key) + value;
  return bytes;
}

std::string damaged(std::string bytes, Random& random) {
  const std::size_t at = random.bits() % bytes.size();
  const auto byte = static_cast<char>(random.bits());
  switch (random.bits() % 4) {
    case 0: bytes[at] = static_cast<char>(bytes[at] ^ 1 << random.bits() % 8); break;
    case 1: bytes[at] = byte; break;
    case 2: bytes.insert(at, 1, byte); break;
    default: bytes.resize(at);
  }
  return bytes;
}

}  // namespace motoric::test
