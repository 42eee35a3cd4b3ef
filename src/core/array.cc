#include "core/array.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cassert>
#include <cmath>
#include <cstdint>
#include <limits>

#include "core/bfloat16.h"
#include "core/error.h"
#include "core/text.h"

namespace motoric {

std::size_t element_count(const Shape& shape) {
  constexpr std::size_t widest_item = 16;
  constexpr std::size_t most = std::numeric_limits<std::ptrdiff_t>::max() / widest_item;
  std::size_t count = 1;
  for (const std::size_t size : shape) {
    if (__builtin_mul_overflow(count, size, &count) || count > most) {
      fail("the shape {} has more elements than any memory holds", format_shape(shape));
    }
  }
  return count;
}

std::string format_shape(const Shape& shape) {
  std::vector<std::string> sizes;
  sizes.reserve(shape.size());
  for (const std::size_t size : shape) sizes.push_back(std::to_string(size));
  return "[" + join(sizes) + "]";
}

std::string format_position(std::size_t index, const Shape& shape) {
  Shape position(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
    position[axis] = index % shape[axis];
  }
  return format_shape(position);
}

Array::Array(DType dtype, Shape shape)
    : dtype_(dtype),
      shape_(std::move(shape)),
      size_(element_count(shape_)),
      data_(std::make_unique_for_overwrite<std::byte[]>(size_ * item_size(dtype))) {
  // Faulting in small pages would take longer than filling them.
  constexpr std::size_t huge_page = 2 << 20;
  void* start = data_.get();
  std::size_t room = bytes().size();
  if (room >= 16 * huge_page && std::align(huge_page, huge_page, start, room) != nullptr)
    madvise(start, room / huge_page * huge_page, MADV_HUGEPAGE);
}

Array Array::from_floats(Shape shape, std::span<const float> values) {
  Array array(DType::float32, std::move(shape));
  assert(array.size() == values.size());
  std::ranges::copy(values, array.floats().begin());
  return array;
}

std::span<float> Array::floats() {
  assert(dtype_ == DType::float32);
  return {reinterpret_cast<float*>(data_.get()), size_};
}

std::span<const float> Array::floats() const {
  assert(dtype_ == DType::float32);
  return {reinterpret_cast<const float*>(data_.get()), size_};
}

Array Array::reshaped(Shape shape) && {
  assert(element_count(shape) == size_);
  shape_ = std::move(shape);
  return std::move(*this);
}

Array to_float32(Array array) {
  if (array.dtype() == DType::float32) return array;
  if (number_kind(array.dtype()) == NumberKind::complex) {
    fail("the values are {}, but must be real", dtype_name(array.dtype()));
  }
  Array result(DType::float32, array.shape());
  if (array.dtype() == DType::bfloat16) {  // of which there may be billions
    const auto* const narrow = reinterpret_cast<const BFloat16*>(array.bytes().data());
    convert_all<widen>(narrow, array.size(), result.floats().data());
    return result;
  }
  const std::size_t step = item_size(array.dtype());
  const std::byte* element = array.bytes().data();
  for (float& value : result.floats()) {
    value = static_cast<float>(decode_element(array.dtype(), element));
    element += step;
  }
  return result;
}

std::size_t find_non_finite(std::span<const float> values) {
  // Whole blocks are tested without a branch, which lets the compiler use vectors.
  constexpr std::size_t block = 16;
  constexpr std::uint32_t exponent = 0x7f800000;
  std::size_t index = 0;
  for (; index + block <= values.size(); index += block) {
    std::uint32_t found = 0;
    for (std::size_t i = 0; i < block; ++i) {
      found |= (std::bit_cast<std::uint32_t>(values[index + i]) & exponent) == exponent ? 1 : 0;
    }
    if (found != 0) break;
  }
  while (index < values.size() && std::isfinite(values[index])) ++index;
  return index;
}

}  // namespace motoric
