#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "core/array.h"

namespace motoric::data {

/// Takes RGB [rows, columns, 3]. The quality is 95, and colour keeps its full resolution.
std::string encode_jpeg(std::span<const std::uint8_t> pixels, std::size_t rows,
                        std::size_t columns);

/// [rows, columns, 3], or empty if these bytes are no JPEG.
Shape jpeg_shape(std::string_view jpeg);

/// False unless it is an undamaged JPEG of this size.
[[nodiscard]] bool decode_jpeg(std::string_view jpeg, std::size_t rows, std::size_t columns,
                               std::span<std::uint8_t> pixels);

}  // namespace motoric::data
