#include "graph/primitives/window.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "graph/ops.h"
#include "graph/primitives/elementwise.h"

namespace motoric::graph {
namespace {

/// Calls `visit(window, pixel)` for each place in each window, in order. Both count through all the
/// images, and in the padding there is no pixel.
template <class Visit>
void for_each_tap(const Shape& x, const std::vector<Slide>& slides, const Visit& visit) {
  const auto [height, width, channels, down, across] = image_window(to_dims(x), slides);
  const std::size_t images = element_count(x) / (height * width * channels);
  const std::size_t per_line = across.positions(width);
  const std::size_t lines = down.positions(height);
  for (std::size_t window = 0; window < images * lines * per_line; ++window) {
    const std::size_t image = window / per_line / lines;
    for (std::size_t tap = 0; tap < down.size * across.size; ++tap) {
      // Before the edge these wrap around, and so fail the same test as those past it.
      const std::size_t row =
          window / per_line % lines * down.stride + tap / across.size - down.before;
      const std::size_t column =
          window % per_line * across.stride + tap % across.size - across.before;
      std::optional<std::size_t> pixel;
      if (row < height && column < width) pixel = (image * height + row) * width + column;
      visit(window, pixel);
    }
  }
}

}  // namespace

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
  const std::size_t channels = x.shape().back();
  Array windows(DType::float32, to_shape(windows_shape(to_dims(x.shape()), slides).value(), {}));
  float* out = windows.floats().data();
  for_each_tap(x.shape(), slides, [&](std::size_t, std::optional<std::size_t> pixel) {
    out = pixel ? std::copy_n(&x.floats()[*pixel * channels], channels, out)
                : std::fill_n(out, channels, padding);
  });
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

Values MaxPool::gradient(const Backward& backward) const {
  return {apply(MaxPoolGradient(slides), {backward.x(), backward.y(), backward.dy()})};
}

void MaxPoolGradient::reference(const Call& call) const {
  const std::size_t channels = call.inputs[0]->shape().back();
  std::vector<float> unplaced(call.in(2).begin(), call.in(2).end());
  std::vector<double> dx(call.out().size());
  const auto place = [&](std::size_t window, std::optional<std::size_t> pixel) {
    for (std::size_t channel = 0; pixel && channel < channels; ++channel) {
      const std::size_t from = window * channels + channel;
      const std::size_t to = *pixel * channels + channel;
      if (!(call.in(0)[to] < call.in(1)[from])) dx[to] += std::exchange(unplaced[from], 0);
    }
  };
  for_each_tap(call.inputs[0]->shape(), slides, place);
  std::ranges::copy(dx, call.out().begin());
}

Value max_pool(const Value& x, std::vector<Slide> slides) {
  return apply(MaxPool(std::move(slides)), {x});
}

}  // namespace motoric::graph
