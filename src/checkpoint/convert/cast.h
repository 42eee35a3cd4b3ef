#pragma once

#include <string>

#include "checkpoint/output_tree.h"

namespace motoric {

/// Takes "float64", "float32", "bfloat16" or "float16", or a usual short form such as "bf16".
DType parse_float_type(std::string_view name);

/// Casts each array of real floats as it is read, rounding to the nearest, ties to even. Python's
/// numbers stay as they are. A finite value that would become infinite is an error, which `source`
/// starts.
void cast_floats(OutputTree& tree, DType target, const std::string& source);

}  // namespace motoric
