#include "graph/primitives/window.h"

#include <algorithm>
#include <limits>

#include "graph/ops.h"
#include "graph/primitives/elementwise.h"

namespace motoric::graph {

std::optional<Dims> windows_shape(const Dims& x, const std::vector<Slide>& slides) {
  if (slides.empty() || slides.size() > 2 || x.size() <= slides.size()) return std::nullopt;
  Dims shape = x;
  auto axis = shape.end() - 1 - static_cast<std::ptrdiff_t>(slides.size());
  for (const Slide& slide : slides) {
    const std::size_t length = axis->fixed();
    if (slide.stride == 0 || slide.padded(length) < slide.size ||
        std::max(slide.before, slide.after) >= slide.size) {
      return std::nullopt;
    }
    *axis++ = slide.positions(length);
    shape.back() = shape.back() * slide.size;
  }
  return shape;
}

kernels::ImageWindow image_window(const Dims& x, const std::vector<Slide>& slides) {
  const bool is_signal = slides.size() == 1;
  return {is_signal ? 1 : x[x.size() - 3].fixed(), x[x.size() - 2].fixed(), x.back().fixed(),
          is_signal ? Slide{} : slides.front(), slides.back()};
}

Dim image_count(const Dims& x, const kernels::ImageWindow& image) {
  return product(x).divided_by(image.height * image.width * image.channels).value();
}

Array cut_windows(const Array& x, const std::vector<Slide>& slides, float padding) {
  const auto [height, width, channels, down, across] = image_window(to_dims(x.shape()), slides);
  Array windows(DType::float32, to_shape(windows_shape(to_dims(x.shape()), slides).value(), {}));
  float* out = windows.floats().data();
  const std::size_t per_line = across.positions(width);
  const std::size_t lines = down.positions(height);
  for (std::size_t window = 0; window < windows.size() / windows.shape().back(); ++window) {
    const std::size_t image = window / per_line / lines;
    for (std::size_t tap = 0; tap < down.size * across.size; ++tap) {
      // Before the edge these wrap around, and so fail the same test as those past it.
      const std::size_t row =
          window / per_line % lines * down.stride + tap / across.size - down.before;
      const std::size_t column =
          window % per_line * across.stride + tap % across.size - across.before;
      out = row < height && column < width
                ? std::copy_n(&x.floats()[((image * height + row) * width + column) * channels],
                              channels, out)
                : std::fill_n(out, channels, padding);
    }
  }
  return windows;
}

std::vector<Dims> MaxPool::infer(const Values& inputs) const {
  const std::optional<Dims> windows = windows_shape(inputs[0].shape(), slides);
  require(windows.has_value(), inputs, "the window does not fit");
  return {with_axis(*windows, -1, inputs[0].dim(-1))};
}

void MaxPool::reference(const Call& call) const {
  constexpr float never_wins = -std::numeric_limits<float>::infinity();
  const Array windows = cut_windows(*call.inputs[0], slides, never_wins);
  const std::size_t channels = call.outputs[0].shape().back();
  std::ranges::fill(call.out(), never_wins);
  for (std::size_t i = 0; i < windows.size(); ++i) {
    float& greatest = call.out()[i / windows.shape().back() * channels + i % channels];
    greatest = static_cast<float>(op_reference(Op::maximum, greatest, windows.floats()[i]));
  }
}

Value max_pool(const Value& x, std::vector<Slide> slides) {
  return apply(MaxPool(std::move(slides)), {x});
}

}  // namespace motoric::graph
