#pragma once

#include <cstddef>

namespace motoric::kernels {

/// How a product's weights are kept and multiplied. Its sums are always float32.
enum class Format {
  // The weights are widened as they are read, and x stays float32.
  widened_bfloat16,
  widened_float16,
  // x is narrowed too, and each multiplication takes a word of 32 bits: two terms, or four.
  bfloat16,
  int8,
  int7,  ///< int8 without its instruction: x has 7 bits, so that two terms add up within 16
  float32,
};

constexpr std::size_t narrow_format_count = static_cast<std::size_t>(Format::float32);

constexpr bool is_widened(Format format) { return format <= Format::widened_float16; }
constexpr bool is_whole(Format format) { return format == Format::int8 || format == Format::int7; }
constexpr std::size_t terms_per_word(Format format) {
  return is_whole(format) ? 4 : format == Format::bfloat16 ? 2 : 1;
}

}  // namespace motoric::kernels
