#include "checkpoint/bytes/layout.h"

#include <algorithm>
#include <cstring>
#include <new>

#include "checkpoint/bytes/faults.h"
#include "checkpoint/limits.h"
#include "core/text.h"

namespace motoric {
namespace {

struct BoxCopy {
  const Shape& shape;
  const Strides& source_strides;
  const Strides& target_strides;
  std::size_t outer_axes;
  std::size_t run_bytes;  ///< of the other axes, which are contiguous on both sides

  void run(std::size_t axis, const std::byte* source, std::byte* target) const {
    if (axis == outer_axes) {
      std::memcpy(target, source, run_bytes);
      return;
    }
    for (std::size_t i = 0; i < shape[axis]; ++i) {
      run(axis + 1, source + i * source_strides[axis], target + i * target_strides[axis]);
    }
  }
};

}  // namespace

Strides c_order_strides(const Shape& shape, std::size_t item_bytes) {
  Strides strides(shape.size());
  for (std::size_t axis = shape.size(), step = item_bytes; axis-- > 0; step *= shape[axis]) {
    strides[axis] = step;
  }
  return strides;
}

Shape permuted(const Shape& values, const std::vector<std::size_t>& order) {
  Shape result(order.size());
  std::ranges::transform(order, result.begin(), [&](std::size_t axis) { return values[axis]; });
  return result;
}

std::size_t checked_byte_size(DType dtype, const Shape& shape) {
  if (shape.size() > limits::rank) {
    unsupported("it has {} axes, and the limit is {}", shape.size(), limits::rank);
  }
  std::size_t bytes = item_size(dtype);
  for (const std::size_t size : shape) {
    // Sizes of 0 are passed over, so that the others cannot be absurd behind them.
    if (size > 0 && (__builtin_mul_overflow(bytes, size, &bytes) || bytes > limits::array_bytes)) {
      limits::array_bytes.refuse("an array of the shape " + format_shape(shape));
    }
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : bytes;
}

Array allocate_array(DType dtype, const Shape& shape) {
  const std::size_t bytes = checked_byte_size(dtype, shape);
  try {
    return {dtype, shape};
  } catch (const std::bad_alloc&) {
    unsupported("it needs {} of memory, which this machine cannot give", format_bytes(bytes));
  }
}

void copy_box(const Shape& shape, std::size_t item_bytes, const std::byte* source,
              const Strides& source_strides, std::byte* target, const Strides& target_strides) {
  if (element_count(shape) == 0) return;
  BoxCopy copy{shape, source_strides, target_strides, shape.size(), item_bytes};
  while (copy.outer_axes > 0 && source_strides[copy.outer_axes - 1] == copy.run_bytes &&
         target_strides[copy.outer_axes - 1] == copy.run_bytes) {
    copy.run_bytes *= shape[--copy.outer_axes];
  }
  copy.run(0, source, target);
}

void swap_byte_order(DType dtype, std::span<std::byte> elements) {
  const std::size_t width = item_size(dtype) / (number_kind(dtype) == NumberKind::complex ? 2 : 1);
  for (std::size_t at = 0; at < elements.size(); at += width) {
    std::ranges::reverse(elements.subspan(at, width));
  }
}

}  // namespace motoric
