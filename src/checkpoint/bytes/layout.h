#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/array.h"

namespace motoric {

/// The bytes from one element to the next, along each axis.
using Strides = std::vector<std::size_t>;

Strides c_order_strides(const Shape& shape, std::size_t item_bytes);

/// Axis j of the result is axis `order[j]` of `values`.
Shape permuted(const Shape& values, const std::vector<std::size_t>& order);

/// The bytes of an array whose shape comes from a file. Throws Unsupported past the limits.
std::size_t checked_byte_size(DType dtype, const Shape& shape);

/// An array with unset elements. Throws Unsupported if the memory cannot be had.
Array allocate_array(DType dtype, const Shape& shape);

/// Copies a box of `shape` elements between two layouts. Source strides of 0 repeat one element.
void copy_box(const Shape& shape, std::size_t item_bytes, const std::byte* source,
              const Strides& source_strides, std::byte* target, const Strides& target_strides);

/// Reverses the bytes of each number; a complex element holds two.
void swap_byte_order(DType dtype, std::span<std::byte> elements);

}  // namespace motoric
