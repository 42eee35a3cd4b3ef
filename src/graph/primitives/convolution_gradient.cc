// The two cotangents of a convolution.

#include <algorithm>
#include <numeric>

#include "graph/ops.h"
#include "graph/primitives/matmul.h"
#include "graph/primitives/window.h"
#include "kernels/taps.h"

namespace motoric::graph {
namespace {

// Along one axis, pixel s·q + r of the padded x met the taps s·j + r, so its cotangent is
//   Σⱼ dy[q − j]·kernel[s·j + r]ᵀ
// That is a convolution of stride 1 over q, with a set of outputs for each phase r. No zeros are
// put between the elements of dy.
struct Phases {
  Phases(const Slide& its_slide, std::size_t its_length) : slide(its_slide), length(its_length) {
    const std::size_t reach = (slide.size - 1) / slide.stride;
    const std::size_t past_windows =
        (slide.before + length - 1) / slide.stride + 1 - slide.positions(length);
    back = {.size = reach + 1,
            .before = reach - slide.before / slide.stride,
            .after = std::min(reach, past_windows)};
  }

  /// The kernel's tap that this one of `back` stands for. It may lie past the end, and be zero.
  std::size_t tap(std::size_t back_tap, std::size_t phase) const {
    return (back.size - 1 - back_tap) * slide.stride + phase;
  }

  /// Cuts off the padding, and adds zeros for a remainder that no window reached.
  Value trim(const Value& pixels, int axis) const {
    const std::size_t begin = slide.before % slide.stride;
    const std::size_t reached = std::min(length, pixels.dim(axis).fixed() - begin);
    Values parts{slice(pixels, axis, begin, begin + reached)};
    if (reached < length) parts.push_back(zeros(with_axis(pixels.shape(), axis, length - reached)));
    return concatenate(parts, axis);
  }

  Slide slide;
  std::size_t length;
  Slide back;
};

/// [taps × outputs, phases × channels], as the view of its transpose, which needs only whole rows
/// to be copied.
Value back_matrix(const Value& matrix, const Phases& down, const Phases& across,
                  std::size_t channels) {
  Values phases;
  for (std::size_t phase = 0; phase < down.slide.stride * across.slide.stride; ++phase) {
    Values taps;
    for (std::size_t tap = 0; tap < down.back.size * across.back.size; ++tap) {
      const std::size_t row = down.tap(tap / across.back.size, phase / across.slide.stride);
      const std::size_t column = across.tap(tap % across.back.size, phase % across.slide.stride);
      const std::size_t first = (row * across.slide.size + column) * channels;
      taps.push_back(row < down.slide.size && column < across.slide.size
                         ? slice(matrix, 0, first, first + channels)
                         : zeros({channels, matrix.dim(1)}));
    }
    phases.push_back(concatenate(taps, 1));
  }
  return swap_axes(concatenate(phases, 0), 0, 1);
}

}  // namespace

Value convolve_back(const Value& dy, const Value& matrix, const std::vector<Slide>& slides,
                    const Dims& x_shape) {
  const kernels::ImageWindow image = image_window(x_shape, slides);
  const Dim count = image_count(x_shape, image);
  if (count.is_fixed() &&
      kernels::Taps{nullptr, image, dy.dim(-1).fixed(), count.fixed()}.is_worthwhile_backwards())
    return apply(ImageGradient(slides, x_shape), {dy, matrix});

  const Phases down(image.down, image.height);
  const Phases across(image.across, image.width);

  const Value images = reshape(dy, {count, image.down.positions(image.height),
                                    image.across.positions(image.width), dy.dim(-1)});
  Value dx =
      convolve(images, back_matrix(matrix, down, across, image.channels), {down.back, across.back});
  const Dims pixels{count, dx.dim(1) * image.down.stride, dx.dim(2) * image.across.stride,
                    image.channels};
  if (image.down.stride > 1) {
    dx = swap_axes(reshape(dx, {count, dx.dim(1), dx.dim(2), image.down.stride,
                                image.across.stride * image.channels}),
                   2, 3);
  }
  return reshape(across.trim(down.trim(reshape(dx, pixels), 1), 2), x_shape);
}

void ImageGradient::reference(const Call& call) const {
  const kernels::ImageWindow image = image_window(shape, slides);
  const std::size_t outputs = call.inputs[1]->shape()[1];
  const std::size_t lines = image.down.positions(image.height);
  const std::size_t per_line = image.across.positions(image.width);
  std::vector<double> dx(call.out().size());
  for (std::size_t window = 0; window < call.in(0).size() / outputs; ++window) {
    const std::span<const float> dy = call.in(0).subspan(window * outputs, outputs);
    for (std::size_t k = 0; k < call.inputs[1]->shape()[0]; ++k) {
      // Before the edge these wrap around, and so fail the same test as those past it.
      const std::size_t tap = k / image.channels;
      const std::size_t row = window / per_line % lines * image.down.stride +
                              tap / image.across.size - image.down.before;
      const std::size_t column =
          window % per_line * image.across.stride + tap % image.across.size - image.across.before;
      if (row >= image.height || column >= image.width) continue;
      const std::size_t pixel =
          (window / per_line / lines * image.height + row) * image.width + column;
      dx[pixel * image.channels + k % image.channels] +=
          std::inner_product(dy.begin(), dy.end(), &call.in(1)[k * outputs], 0.0);
    }
  }
  std::ranges::copy(dx, call.out().begin());
}

std::vector<Dims> KernelGradient::infer(const Values& inputs) const {
  return {{windows_shape(inputs[0].shape(), slides).value().back(), inputs[1].dim(-1)}};
}

void KernelGradient::reference(const Call& call) const {
  const Array windows = cut_windows(*call.inputs[0], slides, 0);
  const std::size_t depth = windows.shape().back();
  const std::size_t columns = call.outputs[0].shape()[1];
  const std::span<const float> dy = call.in(1);
  std::vector<double> sums(call.out().size());
  for (std::size_t i = 0; i < windows.size(); ++i) {
    const double factor = windows.floats()[i];
    for (std::size_t n = 0; n < columns; ++n)
      sums[i % depth * columns + n] += factor * dy[i / depth * columns + n];
  }
  std::ranges::copy(sums, call.out().begin());
}

}  // namespace motoric::graph
