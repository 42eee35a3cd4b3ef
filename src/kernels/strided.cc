#include "kernels/strided.h"

#include <algorithm>

namespace motoric::kernels {

Cursor::Cursor(const Strided& array, std::size_t first) noexcept : array_(array) {
  for (std::size_t axis = array.rank; first > 0 && axis-- > 0; first /= array.sizes[axis]) {
    position_[axis] = first % array.sizes[axis];
    offset_ += position_[axis] * array.strides[axis];
  }
}

void Cursor::read(float* out, std::size_t count) noexcept {
  const std::size_t period = array_.sizes[array_.rank - 1];
  if (array_.rank != 2 || array_.strides[0] != 0 || count < 4 * period) return walk(out, count);
  // A short row that repeats, such as a normaliser's, doubles what has been copied.
  const std::size_t whole = count - count % period;
  walk(out, period);
  for (std::size_t done = period; done < whole; done *= 2)
    std::copy_n(out, std::min(done, whole - done), out + done);
  position_[0] += whole / period - 1;
  walk(out + whole, count - whole);
}

void Cursor::read(Rows out, std::size_t rows, std::size_t columns) noexcept {
  constexpr std::size_t few = 4;  // for which a call to copy a row costs more than the row
  if (array_.rank > 1 || columns > few) {
    for (std::size_t row = 0; row < rows; ++row) read(out.from(row).data, columns);
    return;
  }
  const std::size_t stride = array_.strides[0];
  for (std::size_t column = 0; column < columns; ++column) {
    const float* const from = array_.data + offset_ + column * stride;
    for (std::size_t row = 0; row < rows; ++row)
      out.data[row * out.stride + column] = from[row * columns * stride];
  }
  position_[0] += rows * columns;
  offset_ += rows * columns * stride;
}

void Cursor::walk(float* out, std::size_t count) noexcept {
  const std::size_t last = array_.rank - 1;
  const std::size_t stride = array_.strides[last];
  while (count > 0) {
    const std::size_t run = std::min(count, array_.sizes[last] - position_[last]);
    const float* const from = array_.data + offset_;
    if (stride == 1) {
      std::copy_n(from, run, out);
    } else if (stride == 0) {
      std::fill_n(out, run, *from);
    } else {
      for (std::size_t i = 0; i < run; ++i) out[i] = from[i * stride];
    }
    out += run;
    count -= run;

    position_[last] += run;
    offset_ += run * stride;
    for (std::size_t axis = last; axis > 0 && position_[axis] == array_.sizes[axis]; --axis) {
      offset_ += array_.strides[axis - 1] - array_.sizes[axis] * array_.strides[axis];
      position_[axis] = 0;
      ++position_[axis - 1];
    }
  }
}

}  // namespace motoric::kernels
