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
