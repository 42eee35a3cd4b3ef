#include "kernels/taps.h"

#include <algorithm>

#include "kernels/outer_products.h"
#include "kernels/split.h"

namespace motoric::kernels {
namespace {

/// Along one axis, the positions at which a tap lies within the image.
struct Reach {
  Reach(const Slide& slide, std::size_t length, std::size_t tap)
      : first(divide_up(slide.before - std::min(slide.before, tap), slide.stride)) {
    const std::size_t room = length + slide.before - std::min(length + slide.before, tap);
    const std::size_t end = std::min(slide.positions(length), divide_up(room, slide.stride));
    count = end - std::min(end, first);
    first_pixel = first * slide.stride + tap - slide.before;
  }

  std::size_t first;
  std::size_t count;
  std::size_t first_pixel;
};

/// Of all the pairs of a tap and a position, the share that is not on the padding.
double share_within(const ImageWindow& image) {
  const auto share = [](const Slide& slide, std::size_t length) {
    std::size_t within = 0;
    for (std::size_t tap = 0; tap < slide.size; ++tap) within += Reach(slide, length, tap).count;
    return static_cast<double>(within) / static_cast<double>(slide.size * slide.positions(length));
  };
  return share(image.down, image.height) * share(image.across, image.width);
}

bool fills_tiles(const Taps& taps) {
  return taps.count >= 2 * max_tile_rows && std::min(taps.image.channels, taps.outputs) >= 32;
}

std::size_t position_count(const ImageWindow& image) {
  return image.down.positions(image.height) * image.across.positions(image.width);
}

/// For each tap that meets any pixel, calls `prepare(tap)`, and then `meet(pixel, position)`.
template <class Prepare, class Meet>
void for_each_meeting(const ImageWindow& image, const Prepare& prepare, const Meet& meet) {
  for (std::size_t tap = 0; tap < image.down.size * image.across.size; ++tap) {
    const Reach down(image.down, image.height, tap / image.across.size);
    const Reach across(image.across, image.width, tap % image.across.size);
    if (down.count * across.count > 0) prepare(tap);
    for (std::size_t i = 0; i < down.count; ++i) {
      for (std::size_t j = 0; j < across.count; ++j) {
        meet((down.first_pixel + i * image.down.stride) * image.width + across.first_pixel +
                 j * image.across.stride,
             (down.first + i) * image.across.positions(image.width) + across.first + j);
      }
    }
  }
}

}  // namespace

bool Taps::is_worthwhile() const { return fills_tiles(*this) && share_within(image) < 0.8; }

bool Taps::is_worthwhile_backwards() const {
  const auto leaves_gaps = [](const Slide& slide) { return slide.size % slide.stride != 0; };
  return fills_tiles(*this) &&
         (leaves_gaps(image.down) || leaves_gaps(image.across) || share_within(image) < 0.75);
}

std::size_t Taps::workspace_size() const {
  return std::max(Packing{isa, image.channels, outputs}.size(),
                  Packing{isa, outputs, image.channels}.size());
}

void Taps::convolve(const Product& product, float* workspace, Team& team) const noexcept {
  const std::size_t positions = position_count(image);
  team.for_each(count, [&](std::size_t i, std::size_t) {
    for (std::size_t row = i * positions; row < (i + 1) * positions; ++row) {
      float* const out = product.out.from(row).data;
      if (product.bias == nullptr) std::fill_n(out, outputs, 0.0F);
      if (product.bias != nullptr) std::copy_n(product.bias, outputs, out);
      if (product.addend.data != nullptr)
        isa->blend(1, out, 1, product.addend.from(row).data, out, outputs);
    }
  });

  const Packing packing{isa, image.channels, outputs};
  const auto pack = [&](std::size_t tap) {
    packing.pack_rows({product.weights + tap * image.channels * outputs, outputs}, workspace, team);
  };
  for_each_meeting(image, pack, [&](std::size_t pixel, std::size_t position) {
    matmul(packing,
           {.rows = count,
            .x = {product.x.data + pixel * image.channels,
                  image.height * image.width * image.channels},
            .weights = workspace,
            .out = {product.out.from(position).data, positions * product.out.stride},
            .adds = true},
           team);
  });
  team.for_each(product.activation ? count : 0, [&](std::size_t i, std::size_t) {
    isa->activate_with(product.activation, product.out.from(i * positions), positions, outputs);
  });
}

void Taps::convolve_back(const float* dy, const float* kernel, float* workspace, float* dx,
                         Team& team) const noexcept {
  const std::size_t size = image.height * image.width * image.channels;
  team.for_each(count, [&](std::size_t i, std::size_t) { std::fill_n(dx + i * size, size, 0.0F); });

  const Packing packing{isa, outputs, image.channels};
  const auto pack = [&](std::size_t tap) {
    packing.pack_columns({kernel + tap * image.channels * outputs, outputs}, workspace, team);
  };
  for_each_meeting(image, pack, [&](std::size_t pixel, std::size_t position) {
    matmul(packing,
           {.rows = count,
            .x = {dy + position * outputs, position_count(image) * outputs},
            .weights = workspace,
            .out = {dx + pixel * image.channels, size},
            .adds = true},
           team);
  });
}

void Taps::kernel_gradient(const float* images, const float* dy, float* out,
                           Team& team) const noexcept {
  const std::size_t line_size = image.width * image.channels;
  const std::size_t per_line = image.across.positions(image.width);
  for (std::size_t row = 0; row < image.down.size; ++row) {
    const Reach down(image.down, image.height, row);
    for (std::size_t column = 0, taps = 0; column < image.across.size; column += taps) {
      // Neighbours that have the same positions go together, in case the channels are few.
      const Reach across(image.across, image.width, column);
      for (taps = 1; column + taps < image.across.size; ++taps) {
        const Reach next(image.across, image.width, column + taps);
        if (next.first != across.first || next.count != across.count) break;
      }
      const bool meets_any = down.count * across.count > 0;
      sum_outer_products(
          *isa,
          {.x =
               images +
               (meets_any ? down.first_pixel * line_size + across.first_pixel * image.channels : 0),
           .y = dy + (meets_any ? (down.first * per_line + across.first) * outputs : 0),
           .loops = {{{across.count, image.across.stride * image.channels, outputs},
                      {down.count, image.down.stride * line_size, per_line * outputs},
                      {count, image.height * line_size, position_count(image) * outputs}}},
           .rows = taps * image.channels,
           .columns = outputs,
           .out = Rows{out, outputs}.from((row * image.across.size + column) * image.channels)},
          team);
    }
  }
}

}  // namespace motoric::kernels
