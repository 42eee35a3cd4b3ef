#pragma once

#include "core/array.h"

namespace motoric::openpi {

/// Fits a uint8 image [rows, columns, 3] into a black square, and keeps its proportions. The pixels
/// are those of Pillow 12's bilinear filter, bit for bit. Throws if it is too thin to leave any.
Array resize_with_pad(const Array& image, std::size_t side);

}  // namespace motoric::openpi
