#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "checkpoint/numpy/typestr.h"
#include "core/array.h"

/// NumPy's .npy, versions 1 to 3: a mark, a version, a length, a Python dict, then the elements.
namespace motoric::npy {

struct Header {
  StoredType type;
  Shape shape;
  bool fortran_order = false;
};

/// Enough of a file to tell the size of its header. No header is shorter.
constexpr std::size_t preamble_bytes = 12;

/// Where the elements start. Throws Malformed or Unsupported, as does the next.
std::size_t header_size(std::string_view preamble);
/// Text is read as uint32 code points, along one more axis.
enum class Elements { numbers, text };
/// Takes all the bytes before the elements.
Header decode_header(std::string_view bytes, Elements elements = Elements::numbers);

/// For little-endian elements in C order. Throws Unsupported for a type that NumPy lacks.
std::string encode_header(DType dtype, const Shape& shape);

/// Turns elements that lie as `header` says into little-endian ones in C order.
Array to_native(Array stored, const Header& header);

}  // namespace motoric::npy
