#pragma once

#include <cstdint>
#include <string_view>

namespace motoric {

/// Castagnoli's CRC: 0xe3069283 for "123456789".
std::uint32_t crc32c(std::string_view bytes);

/// `bytes` without its last four, which must be the CRC-32C of the others. Throws Malformed.
std::string_view strip_crc32c(std::string_view bytes);

}  // namespace motoric
