#pragma once

#include <bit>
#include <cstddef>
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

/// Either of those for many values. Blocks of a fixed size let the compiler use vectors.
template <auto convert, class From, class To>
void convert_all(const From* from, std::size_t count, To* to) {
  constexpr std::size_t block = 16;
  for (; count >= block; count -= block, from += block, to += block) {
    for (std::size_t i = 0; i < block; ++i) to[i] = convert(from[i]);
  }
  for (std::size_t i = 0; i < count; ++i) to[i] = convert(from[i]);
}

}  // namespace motoric
