#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "core/random.h"

/// Makes the bytes of the formats by hand, sound or not.
namespace motoric::test {

template <class T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}
std::string text_of(std::span<const std::byte> bytes);

std::string varints(std::initializer_list<std::uint64_t> values);
std::string with_crc32c(const std::string& bytes);
/// As in Orbax's files, the frame does not state its decoded size.
std::string zstd(std::string_view bytes);
std::string gzip(std::string_view bytes);

/// An OCDBT envelope around a body that is already compressed, or not, as `compression` says.
std::string envelope(std::string_view magic, const std::string& body, std::uint64_t version = 0,
                     std::uint64_t compression = 0);
/// An OCDBT table of one file.
std::string file_table(std::string_view path, std::size_t base_length = 0);
/// The body of a manifest with one version, whose root is in the table's first file.
std::string manifest_body(const std::string& table, std::uint8_t height, std::uint64_t offset,
                          std::uint64_t length);
/// The body of a leaf node with inline values.
std::string leaf_body(const std::map<std::string, std::string>& values);

std::string packed_string(std::string_view text);
std::string packed_extension(char type, const std::string& payload);
/// Flax's form of an array whose sizes are below 128.
std::string packed_array(std::initializer_list<char> shape, std::string_view dtype,
                         const std::string& elements);
/// A msgpack map of fewer than 16 values that are packed already.
std::string packed_map(std::initializer_list<std::pair<std::string_view, std::string>> members);

/// `bytes` with a bit flipped, a byte replaced, a byte inserted, or its end cut off.
std::string damaged(std::string bytes, Random& random);

}  // namespace motoric::test
