#pragma once

#include <array>
#include <string_view>

namespace motoric::graph {

/// Of the weights in large products. All else is float32.
enum class Precision { float32, float16, bfloat16, int8 };

constexpr std::array<std::string_view, 4> precision_names{"float32", "float16", "bfloat16", "int8"};

}  // namespace motoric::graph
