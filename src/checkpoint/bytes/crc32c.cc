#include "checkpoint/bytes/crc32c.h"

#include <array>

#include "checkpoint/bytes/byte_reader.h"
#include "checkpoint/bytes/faults.h"

namespace motoric {
namespace {

/// tables[k][b] is the remainder of byte b followed by k zero bytes, so that eight bytes can be
/// taken in one step.
constexpr auto tables = [] {
  constexpr std::uint32_t reflected_polynomial = 0x82f63b78;
  std::array<std::array<std::uint32_t, 256>, 8> result{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t crc = byte;
    for (auto& table : result) {
      for (int bit = 0; bit < 8; ++bit) crc = crc >> 1U ^ (crc & 1U) * reflected_polynomial;
      table[byte] = crc;
    }
  }
  return result;
}();

}  // namespace

std::uint32_t crc32c(std::string_view bytes) {
  std::uint32_t crc = ~0U;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data(), 8);
    word ^= crc;
    crc = 0;
#pragma GCC unroll 8
    for (unsigned i = 0; i < 8; ++i) crc ^= tables[7 - i][word >> (8 * i) & 0xffU];
  }
  for (const char byte : bytes) crc = crc >> 8U ^ tables[0][static_cast<std::uint8_t>(crc ^ byte)];
  return ~crc;
}

std::string_view strip_crc32c(std::string_view bytes) {
  if (bytes.size() < 4) malformed("{} bytes are too few to end in a checksum", bytes.size());
  ByteReader reader(bytes);
  const std::string_view content = reader.take(bytes.size() - 4);
  const auto stored = reader.fixed<std::uint32_t>();
  if (const std::uint32_t found = crc32c(content); found != stored) {
    malformed("its CRC-32C checksum is {:08x}, but should be {:08x}", found, stored);
  }
  return content;
}

}  // namespace motoric
