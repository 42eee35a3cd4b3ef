#include "kernels/signal_winograd.h"

#include <algorithm>

#include "kernels/memory.h"
#include "kernels/outer_products.h"
#include "kernels/split.h"

namespace motoric::kernels {
namespace {

constexpr std::size_t tap_count = 3;
constexpr std::size_t tile_length = 4;
constexpr std::size_t points = tile_length + tap_count - 1;

/// Row i holds what input i adds to each output.
template <std::size_t inputs, std::size_t outputs>
struct Transform {
  std::array<float, inputs * outputs> factors;

  constexpr Transform<outputs, inputs> transposed() const {
    Transform<outputs, inputs> result{};
    for (std::size_t i = 0; i < factors.size(); ++i)
      result.factors[i % outputs * inputs + i / outputs] = factors[i];
    return result;
  }

  /// Gives the first `wanted` outputs, as rows. `from` holds the `given` inputs; the rest are zero.
  void apply(const Isa& isa, ConstRows from, Range given, std::size_t columns, Rows to,
             std::size_t wanted = outputs) const {
    sum_outer_products(isa,
                       {.x = factors.data() + given.begin * outputs,
                        .y = from.data,
                        .loops = {{{given.size, outputs, from.stride}}},
                        .rows = wanted,
                        .columns = columns,
                        .out = to},
                       Team::solo());
  }
};

// For the points 0, ±1, ±2 and ∞.
// clang-format off
constexpr auto of_pixels = Transform<points, points>{{  // Bᵀ
    4,  0, -5,  0, 1, 0,
    0, -4, -4,  1, 1, 0,
    0,  4, -4, -1, 1, 0,
    0, -2, -1,  2, 1, 0,
    0,  2, -1, -2, 1, 0,
    0,  4,  0, -5, 0, 1}}.transposed();
constexpr Transform<tap_count, points> of_taps{{  // G
    1 / 4.F, -1 / 6.F, -1 / 6.F, 1 / 24.F,  1 / 24.F, 0,
    0,       -1 / 6.F,  1 / 6.F, 1 / 12.F, -1 / 12.F, 0,
    0,       -1 / 6.F, -1 / 6.F, 1 / 6.F,   1 / 6.F,  1}};
constexpr Transform<tile_length, points> of_outputs{{  // A
    1, 1,  1, 1,  1, 0,
    0, 1, -1, 2, -2, 0,
    0, 1,  1, 4,  4, 0,
    0, 1, -1, 8, -8, 1}};
// clang-format on
constexpr auto to_taps = of_taps.transposed();
constexpr auto to_outputs = of_outputs.transposed();

/// The tiles of all the signals, and the workspace, which has a matrix of each kind for each point.
struct Tiling {
  explicit Tiling(const SignalWinograd& convolution)
      : length(convolution.image.across.positions(convolution.image.width)),
        per_signal(divide_up(length, tile_length)),
        count(convolution.count * per_signal),
        packing{convolution.isa, convolution.image.channels, convolution.outputs},
        pixels_size(plane_size(count * packing.depth)),
        sums_size(plane_size(count * packing.columns)),
        kernel_size(plane_size(packing.depth * packing.columns)) {}

  /// An odd number of cache lines spreads the points over the cache's sets.
  static std::size_t plane_size(std::size_t floats) {
    return round_up(floats, cache_line_floats) | cache_line_floats;
  }

  Rows pixels(float* workspace) const { return {workspace, pixels_size}; }
  Rows sums(float* workspace) const { return {workspace + points * pixels_size, sums_size}; }
  Rows kernel(float* workspace) const { return {sums(workspace).from(points).data, kernel_size}; }
  std::size_t size() const { return points * (pixels_size + sums_size + kernel_size); }

  /// Among the outputs of all the signals.
  Range rows_of(std::size_t tile) const {
    const std::size_t first = tile % per_signal * tile_length;
    return {tile / per_signal * length + first, std::min(tile_length, length - first)};
  }

  std::size_t length;  ///< of a signal's output
  std::size_t per_signal;
  std::size_t count;
  Packing packing;
  std::size_t pixels_size;
  std::size_t sums_size;
  std::size_t kernel_size;
};

void transform_pixels(const SignalWinograd& convolution, const float* signals, Rows to,
                      Team& team) {
  const ImageWindow& image = convolution.image;
  const Tiling tiling(convolution);
  team.for_each(tiling.count, [&](std::size_t tile, std::size_t) {
    // Counted along the padded signal.
    const std::size_t start = tile % tiling.per_signal * tile_length;
    const std::size_t first = std::max(start, image.across.before);
    const std::size_t end = std::min(start + points, image.across.before + image.width);
    const std::size_t pixel = tile / tiling.per_signal * image.width + first - image.across.before;
    of_pixels.apply(*convolution.isa, ConstRows{signals, image.channels}.from(pixel),
                    {first - start, end - first}, image.channels,
                    to.from(0, tile * image.channels));
  });
}

}  // namespace

bool SignalWinograd::is_worthwhile() const {
  const Slide& slide = image.across;
  if (image.down.padded(image.height) != 1 || slide.size != tap_count || slide.stride != 1 ||
      std::max(slide.before, slide.after) >= tap_count) {
    return false;
  }
  const Tiling tiling(*this);
  return tiling.length >= 7 && tiling.count >= 48 && std::min(image.channels, outputs) >= 96;
}

std::size_t SignalWinograd::workspace_size() const {
  const Tiling tiling(*this);
  return tiling.size() + tiling.packing.size();
}

void SignalWinograd::convolve(const Product& product, float* workspace, Team& team) const noexcept {
  const Tiling tiling(*this);
  const Rows pixels = tiling.pixels(workspace);
  const Rows sums = tiling.sums(workspace);
  const Rows kernel = tiling.kernel(workspace);
  float* const packed = workspace + tiling.size();
  const std::size_t size = image.channels * outputs;

  transform_pixels(*this, product.x.data, pixels, team);
  team.for_each(image.channels, [&](std::size_t row, std::size_t) {
    of_taps.apply(*isa, {product.weights + row * outputs, size}, {0, tap_count}, outputs,
                  kernel.from(0, row * outputs));
  });
  for (std::size_t point = 0; point < points; ++point) {
    tiling.packing.pack_rows({kernel.from(point).data, outputs}, packed, team);
    // The point 1 adds to each output once, so its sums carry the bias.
    matmul(tiling.packing,
           {.rows = tiling.count,
            .x = {pixels.from(point).data, image.channels},
            .weights = packed,
            .bias = point == 1 ? product.bias : nullptr,
            .out = {sums.from(point).data, outputs}},
           team);
  }
  team.for_each(tiling.count, [&](std::size_t tile, std::size_t) {
    const Range rows = tiling.rows_of(tile);
    to_outputs.apply(*isa, {sums.data + tile * outputs, sums.stride}, {0, points}, outputs,
                     product.out.from(rows.begin), rows.size);
    for (std::size_t row = rows.begin; product.addend.data != nullptr && row < rows.end(); ++row) {
      float* const out = product.out.from(row).data;
      isa->blend(1, out, 1, product.addend.from(row).data, out, outputs);
    }
    isa->activate_with(product.activation, product.out.from(rows.begin), rows.size, outputs);
  });
}

void SignalWinograd::kernel_gradient(const float* signals, const float* dy, float* workspace,
                                     float* out, Team& team) const noexcept {
  const Tiling tiling(*this);
  const Rows pixels = tiling.pixels(workspace);
  const Rows sums = tiling.sums(workspace);
  const Rows kernel = tiling.kernel(workspace);

  transform_pixels(*this, signals, pixels, team);
  team.for_each(tiling.count, [&](std::size_t tile, std::size_t) {
    const Range rows = tiling.rows_of(tile);
    of_outputs.apply(*isa, ConstRows{dy, outputs}.from(rows.begin), {0, rows.size}, outputs,
                     sums.from(0, tile * outputs));
  });
  for (std::size_t point = 0; point < points; ++point) {
    sum_outer_products(*isa,
                       {.x = pixels.from(point).data,
                        .y = sums.from(point).data,
                        .loops = {{{tiling.count, image.channels, outputs}}},
                        .rows = image.channels,
                        .columns = outputs,
                        .out = {kernel.from(point).data, outputs}},
                       team);
  }
  team.for_each(image.channels, [&](std::size_t row, std::size_t) {
    to_taps.apply(*isa, {kernel.data + row * outputs, kernel.stride}, {0, points}, outputs,
                  {out + row * outputs, image.channels * outputs});
  });
}

}  // namespace motoric::kernels
