#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace motoric {

/// The element types that checkpoints hold. Those narrower than a byte fill one, in its low bits.
enum class DType {
  boolean,
  int2,
  int4,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float4_e2m1fn,
  float8_e3m4,
  float8_e4m3fn,
  float8_e4m3fnuz,
  float8_e4m3b11fnuz,
  float8_e5m2,
  float8_e5m2fnuz,
  bfloat16,
  float16,
  float32,
  float64,
  complex64,
  complex128,
};

enum class NumberKind { boolean, signed_integer, unsigned_integer, floating, complex };

/// NumPy's name: "bool", "float32", "float8_e4m3fn".
std::string_view dtype_name(DType dtype);
std::optional<DType> find_dtype(std::string_view name);
std::size_t item_size(DType dtype);
NumberKind number_kind(DType dtype);

/// The value of the little-endian element at `bytes`; of a complex one, the real part.
double decode_element(DType dtype, const std::byte* bytes);

}  // namespace motoric
