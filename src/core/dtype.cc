#include "core/dtype.h"

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

namespace motoric {
namespace {

static_assert(std::endian::native == std::endian::little, "arrays are kept little-endian");

/// Which bit patterns of a narrow float are not numbers.
enum class Specials {
  none,
  ieee,          ///< the top exponent is infinity or NaN
  all_ones,      ///< NaN has every exponent and mantissa bit set ("fn")
  negative_zero  ///< NaN takes the place of -0 ("fnuz")
};

struct Format {
  std::string_view name;
  std::size_t size;
  NumberKind kind;
  unsigned bits = 0;  ///< of a signed integer, or of a narrow float's exponent
  unsigned mantissa_bits = 0;
  int bias = 0;
  Specials specials = Specials::none;
};

using enum NumberKind;
constexpr std::array<Format, static_cast<std::size_t>(DType::complex128) + 1> formats{{
    {"bool", 1, boolean},
    {"int2", 1, signed_integer, 2},
    {"int4", 1, signed_integer, 4},
    {"int8", 1, signed_integer, 8},
    {"int16", 2, signed_integer, 16},
    {"int32", 4, signed_integer, 32},
    {"int64", 8, signed_integer, 64},
    {"uint8", 1, unsigned_integer},
    {"uint16", 2, unsigned_integer},
    {"uint32", 4, unsigned_integer},
    {"uint64", 8, unsigned_integer},
    {"float4_e2m1fn", 1, floating, 2, 1, 1, Specials::none},
    {"float8_e3m4", 1, floating, 3, 4, 3, Specials::ieee},
    {"float8_e4m3fn", 1, floating, 4, 3, 7, Specials::all_ones},
    {"float8_e4m3fnuz", 1, floating, 4, 3, 8, Specials::negative_zero},
    {"float8_e4m3b11fnuz", 1, floating, 4, 3, 11, Specials::negative_zero},
    {"float8_e5m2", 1, floating, 5, 2, 15, Specials::ieee},
    {"float8_e5m2fnuz", 1, floating, 5, 2, 16, Specials::negative_zero},
    {"bfloat16", 2, floating, 8, 7, 127, Specials::ieee},
    {"float16", 2, floating, 5, 10, 15, Specials::ieee},
    {"float32", 4, floating},
    {"float64", 8, floating},
    {"complex64", 8, complex},
    {"complex128", 16, complex},
}};

const Format& format_of(DType dtype) { return formats[static_cast<std::size_t>(dtype)]; }

/// ±2^(e − bias) · (1 + m / 2^M), or ±2^(1 − bias) · m / 2^M where e = 0.
double decode_narrow_float(const Format& format, std::uint64_t word) {
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  const std::uint64_t top_mantissa = (1U << format.mantissa_bits) - 1;
  const std::uint64_t top_exponent = (1U << format.bits) - 1;
  const std::uint64_t m = word & top_mantissa;
  const std::uint64_t e = word >> format.mantissa_bits & top_exponent;
  const double sign = (word >> (format.bits + format.mantissa_bits) & 1U) != 0 ? -1 : 1;

  if (format.specials == Specials::ieee && e == top_exponent) {
    return m == 0 ? sign * std::numeric_limits<double>::infinity() : nan;
  }
  if (format.specials == Specials::all_ones && e == top_exponent && m == top_mantissa) return nan;
  if (format.specials == Specials::negative_zero && sign < 0 && e == 0 && m == 0) return nan;
  const std::uint64_t significand = e == 0 ? m : top_mantissa + 1 + m;
  const int power = (e == 0 ? 1 : static_cast<int>(e)) - format.bias;
  return sign * std::ldexp(static_cast<double>(significand),
                           power - static_cast<int>(format.mantissa_bits));
}

template <class T>
T load(const std::byte* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

}  // namespace

std::string_view dtype_name(DType dtype) { return format_of(dtype).name; }
std::size_t item_size(DType dtype) { return format_of(dtype).size; }
NumberKind number_kind(DType dtype) { return format_of(dtype).kind; }

std::optional<DType> find_dtype(std::string_view name) {
  for (std::size_t i = 0; i < formats.size(); ++i) {
    if (formats[i].name == name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

double decode_element(DType dtype, const std::byte* bytes) {
  if (dtype == DType::float32 || dtype == DType::complex64) return load<float>(bytes);
  if (dtype == DType::float64 || dtype == DType::complex128) return load<double>(bytes);
  const Format& format = format_of(dtype);
  std::uint64_t word = 0;
  std::memcpy(&word, bytes, format.size);
  if (format.kind == floating) return decode_narrow_float(format, word);
  if (format.kind == boolean) return word != 0 ? 1 : 0;
  if (format.kind == unsigned_integer) return static_cast<double>(word);
  const unsigned spare = 64 - format.bits;  // shifting up and down extends the sign
  return static_cast<double>(static_cast<std::int64_t>(word << spare) >> spare);
}

}  // namespace motoric
