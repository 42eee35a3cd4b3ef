#pragma once

#include <cstddef>
#include <vector>

#include "core/dtype.h"
#include "core/json.h"

namespace motoric::zarr {

/// The bytes of the element that `json` stands for: a number, a boolean, "NaN", "Infinity",
/// "-Infinity", a bit pattern such as "0x7fc00000", or [real, imaginary]. Throws Unsupported.
std::vector<std::byte> decode_fill_value(const Json& json, DType dtype);

}  // namespace motoric::zarr
