#include "checkpoint/audit/non_finite.h"

#include <cmath>
#include <cstdint>
#include <cstring>

namespace motoric {
namespace {

/// Whether some word has all the bits of `exponent`. It has no branch, so that it uses vectors.
template <class Word>
bool has_top_exponent(std::span<const std::byte> bytes, Word exponent) {
  Word found = 0;
  for (std::size_t at = 0; at < bytes.size(); at += sizeof(Word)) {
    Word word;
    std::memcpy(&word, bytes.data() + at, sizeof word);
    found |= (word & exponent) == exponent ? 1 : 0;
  }
  return found != 0;
}

/// A quick test that clears nearly all pieces of the usual types.
bool may_hold_any(DType dtype, std::span<const std::byte> bytes) {
  switch (dtype) {
    case DType::bfloat16: return has_top_exponent<std::uint16_t>(bytes, 0x7f80);
    case DType::float16: return has_top_exponent<std::uint16_t>(bytes, 0x7c00);
    case DType::float32:
    case DType::complex64: return has_top_exponent<std::uint32_t>(bytes, 0x7f80'0000);
    case DType::float64:
    case DType::complex128: return has_top_exponent<std::uint64_t>(bytes, 0x7ff0'0000'0000'0000);
    default: return number_kind(dtype) == NumberKind::floating;
  }
}

}  // namespace

void NonFiniteCount::add(DType dtype, std::span<const std::byte> elements) {
  const std::size_t size = item_size(dtype);
  const std::size_t count = elements.size() / size;
  const std::size_t suspects = may_hold_any(dtype, elements) ? count : 0;
  for (std::size_t i = 0; i < suspects; ++i) {
    const double real = decode_element(dtype, &elements[i * size]);
    const double imaginary = decode_imaginary(dtype, &elements[i * size]);
    if (std::isfinite(real) && std::isfinite(imaginary)) continue;
    if (!any()) first = seen + i;
    ++(std::isnan(real) || std::isnan(imaginary) ? nans : infinities);
  }
  seen += count;
}

double decode_imaginary(DType dtype, const std::byte* bytes) {
  if (dtype != DType::complex64 && dtype != DType::complex128) return 0;
  return decode_element(dtype, bytes + item_size(dtype) / 2);
}

}  // namespace motoric
