#pragma once

#include <string>
#include <string_view>

/// TensorStore's OCDBT: an immutable B+tree in flat files. Its tables are stored column by column.
namespace motoric::ocdbt {

constexpr std::string_view manifest_magic = "\x0c\xdb\x3a\x2a";
constexpr std::string_view node_magic = "\x0c\xdb\x20\xde";

/// The decoded body of: magic, u64 total length, varint version, varint compression, body, CRC-32C.
/// Throws Malformed or Unsupported.
std::string decode_envelope(std::string_view bytes, std::string_view magic);

}  // namespace motoric::ocdbt
