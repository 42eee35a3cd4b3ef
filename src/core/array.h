#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/dtype.h"

namespace motoric {

using Shape = std::vector<std::size_t>;

/// The product of the sizes. Throws if it, or an array of that many elements, would overflow.
std::size_t element_count(const Shape& shape);
std::string format_shape(const Shape& shape);  ///< [48, 512]

/// Elements in C order, little-endian, in memory of their own.
class Array {
 public:
  Array() = default;
  /// Leaves the elements unset.
  Array(DType dtype, Shape shape);
  static Array from_floats(Shape shape, std::span<const float> values);

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  std::size_t size() const { return size_; }

  std::span<std::byte> bytes() { return {data_.get(), size_ * item_size(dtype_)}; }
  std::span<const std::byte> bytes() const { return {data_.get(), size_ * item_size(dtype_)}; }
  /// Only for float32.
  std::span<float> floats();
  std::span<const float> floats() const;

  /// The same elements under another shape of equal size.
  Array reshaped(Shape shape) &&;

 private:
  DType dtype_ = DType::float32;
  Shape shape_{0};
  std::size_t size_ = 0;
  std::unique_ptr<std::byte[]> data_;
};

/// Rounds any real type to float32, where too large a value becomes infinite. Refuses complex ones.
Array to_float32(Array array);

/// The index of the first NaN or infinity, or the size if there is none.
std::size_t find_non_finite(std::span<const float> values);
inline bool is_finite(std::span<const float> values) {
  return find_non_finite(values) == values.size();
}

/// Where element `index` lies in an array of this shape: [3, 17].
std::string format_position(std::size_t index, const Shape& shape);

}  // namespace motoric
