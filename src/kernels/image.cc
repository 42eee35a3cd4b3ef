#include "kernels/image.h"

#include <algorithm>

#include "kernels/split.h"

namespace motoric::kernels {
namespace {

/// The pixels of the unpadded axis that the window at this position covers.
Range covered(const Slide& slide, std::size_t position, std::size_t length) {
  const std::size_t first = std::max(position * slide.stride, slide.before) - slide.before;
  return {first, std::min(position * slide.stride + slide.size - slide.before, length) - first};
}

}  // namespace

Windows ImageWindow::windows() const {
  return {.per_line = across.positions(width),
          .lines = down.positions(height),
          .line_stride = down.stride * padded_line_size(),
          .image_stride = padded_size(),
          .segments = down.size,
          .segment_stride = padded_line_size()};
}

void ImageWindow::pad(const float* images, std::size_t count, float* padded,
                      Team& team) const noexcept {
  const std::size_t lines = down.padded(height);
  team.for_each(count * lines, [&](std::size_t task, std::size_t) {
    const std::size_t line = task % lines;
    float* out = padded + task * padded_line_size();
    float* const end = out + padded_line_size();
    if (line >= down.before && line < down.before + height) {
      const std::size_t source = task / lines * height + line - down.before;
      out = std::fill_n(out, across.before * channels, 0.0F);
      out = std::copy_n(images + source * width * channels, width * channels, out);
    }
    std::fill(out, end, 0.0F);
  });
}

void ImageWindow::max_pool(const Isa& isa, const float* images, std::size_t count, float* out,
                           Team& team) const noexcept {
  const std::size_t lines = down.positions(height);
  const std::size_t per_line = across.positions(width);
  team.for_each(count * lines, [&](std::size_t task, std::size_t) {
    const Range rows = covered(down, task % lines, height);
    const float* const top = images + (task / lines * height + rows.begin) * width * channels;
    for (std::size_t position = 0; position < per_line; ++position) {
      const Range columns = covered(across, position, width);
      isa.maximum_over({top + columns.begin * channels, width * channels}, rows.size, columns.size,
                       channels, out + (task * per_line + position) * channels);
    }
  });
}

void ImageWindow::max_pool_gradient(const Isa& isa, const float* images, const float* pooled,
                                    const float* dy, std::size_t count, float* dx,
                                    Team& team) const noexcept {
  const std::size_t lines = down.positions(height);
  const std::size_t per_line = across.positions(width);
  const std::size_t line_size = width * channels;
  team.for_each(count, [&](std::size_t image, std::size_t) {
    std::fill_n(dx + image * height * line_size, height * line_size, 0.0F);
    for (std::size_t line = 0; line < lines; ++line) {
      const Range rows = covered(down, line, height);
      for (std::size_t position = 0; position < per_line; ++position) {
        const Range columns = covered(across, position, width);
        const std::size_t corner =
            (image * height + rows.begin) * line_size + columns.begin * channels;
        const std::size_t window = ((image * lines + line) * per_line + position) * channels;
        isa.maximum_gradient({images + corner, line_size}, rows.size, columns.size, channels,
                             pooled + window, dy + window, dx + corner);
      }
    }
  });
}

}  // namespace motoric::kernels
