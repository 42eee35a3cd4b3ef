#include "checkpoint/zarr/fill_value.h"

#include <nlohmann/json.hpp>

#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>

#include "checkpoint/bytes/faults.h"

namespace motoric::zarr {
namespace {

using Bits = std::uint64_t;

[[noreturn]] void refuse(DType dtype) {
  unsupported("its fill value is not one that {} can hold", dtype_name(dtype));
}

double value_of(DType dtype, Bits bits) {
  return decode_element(dtype, reinterpret_cast<const std::byte*>(&bits));
}

/// The first pattern below `end` whose value fails `holds`, which is true of a leading run of them.
template <class Predicate>
Bits first_pattern_failing(DType dtype, Bits end, const Predicate& holds) {
  Bits low = 0;
  while (low < end) {
    const Bits middle = (low + end) / 2;
    if (holds(value_of(dtype, middle))) {
      low = middle + 1;
    } else {
      end = middle;
    }
  }
  return low;
}

/// In every narrow format the patterns without a sign rise with their values, and any NaNs come
/// last, so a search inverts the decoder.
Bits encode_narrow_float(DType dtype, double value) {
  const Bits sign = dtype == DType::float4_e2m1fn ? 0x8 : Bits{1} << (8 * item_size(dtype) - 1);
  const Bits first_nan =
      first_pattern_failing(dtype, sign, [](double x) { return !std::isnan(x); });
  if (std::isnan(value)) {
    if (!std::isnan(value_of(dtype, first_nan))) refuse(dtype);
    // Where there is an infinity, the usual NaN is that with the top mantissa bit set.
    return std::isinf(value_of(dtype, first_nan - 1)) ? (first_nan - 1 + sign) / 2 : first_nan;
  }
  const double size = std::abs(value);
  Bits bits = first_pattern_failing(dtype, first_nan, [&](double x) { return x < size; });
  if (bits == first_nan) refuse(dtype);
  if (const double above = value_of(dtype, bits) - size; above > 0) {
    const double below = size - value_of(dtype, bits - 1);
    if (below < above || (below == above && bits % 2 == 1)) --bits;  // ties go to even
  }
  return std::signbit(value) && !std::isnan(value_of(dtype, bits | sign)) ? bits | sign : bits;
}

Bits encode_float(const Json& json, DType dtype) {
  double value = std::numeric_limits<double>::quiet_NaN();
  const std::string word = json.is_string() ? json.get<std::string>() : "";
  if (word.starts_with("0x")) {
    Bits bits = 0;
    const char* const last = word.data() + word.size();
    const auto [end, error] = std::from_chars(word.data() + 2, last, bits, 16);
    if (error != std::errc{} || end != last || word.size() > 2 + 2 * item_size(dtype))
      refuse(dtype);
    return bits;
  }
  if (json.is_number()) {
    value = json.get<double>();
  } else if (word == "Infinity" || word == "-Infinity") {
    value = word[0] == '-' ? -HUGE_VAL : HUGE_VAL;
  } else if (word != "NaN") {
    refuse(dtype);
  }
  if (dtype == DType::float64) return std::bit_cast<Bits>(value);
  if (dtype == DType::float32) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  return encode_narrow_float(dtype, value);
}

Bits encode_integer(const Json& json, DType dtype) {
  if (json.is_boolean()) return json.get<bool>() ? 1 : 0;
  if (!json.is_number_integer()) refuse(dtype);
  Bits bits = json.get<Bits>();
  if (dtype == DType::int2) bits &= 0x3U;
  if (dtype == DType::int4) bits &= 0xfU;
  if (value_of(dtype, bits) != json.get<double>()) refuse(dtype);
  return bits;
}

void append(std::vector<std::byte>& bytes, Bits bits, DType dtype) {
  for (std::size_t i = 0; i < item_size(dtype); ++i) {
    bytes.push_back(static_cast<std::byte>(bits >> (8 * i)));
  }
}

}  // namespace

std::vector<std::byte> decode_fill_value(const Json& json, DType dtype) {
  std::vector<std::byte> bytes;
  if (number_kind(dtype) == NumberKind::complex) {
    if (!json.is_array() || json.size() != 2) refuse(dtype);
    const DType part = dtype == DType::complex64 ? DType::float32 : DType::float64;
    for (const Json& number : json) append(bytes, encode_float(number, part), part);
  } else if (number_kind(dtype) == NumberKind::floating) {
    append(bytes, encode_float(json, dtype), dtype);
  } else {
    append(bytes, encode_integer(json, dtype), dtype);
  }
  return bytes;
}

}  // namespace motoric::zarr
