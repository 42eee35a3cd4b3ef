#pragma once

#include <bit>
#include <cstdint>

namespace motoric {

/// The upper half of a float32.
enum class BFloat16 : std::uint16_t {};

inline float widen(BFloat16 value) {
  return std::bit_cast<float>(static_cast<std::uint32_t>(value) << 16U);
}

/// For a value that was widened: it is cut, not rounded.
inline BFloat16 narrow_again(float value) {
  return static_cast<BFloat16>(std::bit_cast<std::uint32_t>(value) >> 16U);
}

}  // namespace motoric
