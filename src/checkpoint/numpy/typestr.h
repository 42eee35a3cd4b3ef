#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/dtype.h"

namespace motoric {

struct StoredType {
  DType dtype;
  bool big_endian = false;
};

/// Reads NumPy's code for a plain type, such as "<f4" or "|b1". Zarr 2 uses the same codes.
std::optional<StoredType> parse_typestr(std::string_view code);

/// The little-endian code; nothing for the types that NumPy lacks, such as bfloat16.
std::optional<std::string> format_typestr(DType dtype);

}  // namespace motoric
