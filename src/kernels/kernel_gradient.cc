#include "kernels/kernel_gradient.h"

#include <algorithm>

#include "kernels/memory.h"
#include "kernels/split.h"

namespace motoric::kernels {
namespace {

// A group has at least this many windows, which pay for reading and writing the sums once more.
constexpr std::size_t least_depth = 1024;

std::size_t whole_lines(std::size_t floats) { return round_up(floats, cache_line_floats); }

}  // namespace

KernelGradient::KernelGradient(const Isa& isa, const ImageWindow& image, std::size_t outputs)
    : isa_(&isa),
      image_(image),
      outputs_(outputs),
      lines_(image.down.positions(image.height)),
      per_line_(image.across.positions(image.width)),
      group_(divide_up(least_depth, lines_ * per_line_)),
      plane_rows_(image.across.size * image.channels),
      // An odd number of cache lines keeps a tile's rows out of the same sets.
      row_stride_(whole_lines(group_ * per_line_) | cache_line_floats),
      kernel_size_(whole_lines(image.down.size * plane_rows_ * outputs)),
      padded_size_(image.has_padding() ? whole_lines(group_ * image.padded_size()) : 0),
      planes_size_(image.down.padded(image.height) * plane_rows_ * row_stride_),
      reordered_size_(whole_lines(group_ * lines_ * per_line_ * outputs)) {}

std::size_t KernelGradient::workspace_size() const {
  return kernel_size_ + padded_size_ + planes_size_ + reordered_size_ +
         Packing{isa_, group_ * lines_ * per_line_, outputs_}.size();
}

void KernelGradient::run(const float* images, const float* dy, std::size_t count, float* workspace,
                         float* out, Team& team) const noexcept {
  const Split groups = Split::into_runs_of(group_, count);
  const float* so_far = nullptr;
  for (std::size_t i = 0; i < groups.count(); ++i) {
    // The sums alternate between two places, so that the last group leaves them in `out`.
    float* const sums = (groups.count() - i) % 2 == 1 ? out : workspace;
    const auto [first, size] = groups[i];
    add_group(images + first * image_.height * image_.width * image_.channels,
              dy + first * lines_ * per_line_ * outputs_, size, workspace + kernel_size_, so_far,
              sums, team);
    so_far = sums;
  }
}

void KernelGradient::add_group(const float* images, const float* dy, std::size_t count,
                               float* workspace, const float* addend, float* out,
                               Team& team) const noexcept {
  float* const planes = workspace + padded_size_;
  float* const reordered = planes + planes_size_;
  float* const packed = reordered + reordered_size_;
  if (image_.has_padding()) {
    image_.pad(images, count, workspace, team);
    images = workspace;
  }

  const std::size_t height = image_.down.padded(image_.height);
  team.for_each(height * count, [&](std::size_t task, std::size_t) {
    const std::size_t line = task / count;
    const std::size_t image = task % count;
    isa_->transpose({images + (image * height + line) * image_.padded_line_size(),
                     image_.across.stride * image_.channels},
                    per_line_, plane_rows_,
                    Rows{planes, row_stride_}.from(line * plane_rows_, image * per_line_));
  });

  // The planes' order is [lines, images, positions across], and so must dy's be.
  if (lines_ > 1 && count > 1) {
    const std::size_t size = per_line_ * outputs_;
    team.for_each(lines_ * count, [&](std::size_t task, std::size_t) {
      std::copy_n(dy + (task % count * lines_ + task / count) * size, size,
                  reordered + task * size);
    });
    dy = reordered;
  }
  const Packing packing{isa_, lines_ * count * per_line_, outputs_};
  packing.pack_rows({dy, outputs_}, packed, team);

  const std::size_t rows = image_.down.size * plane_rows_;
  const Windows segments{.per_line = rows,
                         .lines = 1,
                         .segments = lines_,
                         .segment_stride = image_.down.stride * plane_rows_ * row_stride_};
  matmul(packing,
         {.rows = rows,
          .x = {planes, row_stride_},
          .weights = packed,
          .addend = {addend, outputs_},
          .out = {out, outputs_},
          .windows = &segments},
         team);
}

}  // namespace motoric::kernels
