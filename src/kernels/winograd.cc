#include "kernels/winograd.h"

#include <algorithm>
#include <vector>

#include "kernels/memory.h"
#include "kernels/split.h"

namespace motoric::kernels {
namespace {

constexpr std::size_t most_side = 6;
constexpr std::size_t most_points = most_side * most_side;
/// Tiles that go through all three stages together: enough to pay for reading the weights.
constexpr std::size_t block_tiles = 8 * max_tile_rows;

/// Of one point's matrix of transformed tiles. The spare line spreads them over the cache's sets.
std::size_t plane_size(std::size_t channels) { return block_tiles * channels + cache_line_floats; }

/// G·g along one axis.
std::array<float, most_side> transform_taps(std::size_t m, float a, float b, float c) {
  if (m == 2) return {a, (a + b + c) / 2, (a - b + c) / 2, c};
  return {
      a / 4, -(a + b + c) / 6, -(a - b + c) / 6, (a + 2 * b + 4 * c) / 24, (a - 2 * b + 4 * c) / 24,
      c};
}

/// The tiles of one call, numbered through all its images.
class ImageTiling {
 public:
  ImageTiling(const Winograd& convolution, const Product& product)
      : isa_(*convolution.isa),
        transforms_(isa_.winograd[convolution.is_signal() ? 2 : convolution.m / 4]),
        m_(convolution.m),
        patch_rows_(convolution.patch_rows()),
        points_(convolution.points()),
        image_(convolution.image),
        packing_{convolution.isa, image_.channels, convolution.outputs},
        product_(product),
        height_(image_.down.positions(image_.height)),
        width_(image_.across.positions(image_.width)) {}

  std::size_t tiles_per_image() const { return divide_up(height_, m_) * divide_up(width_, m_); }

  void convolve(Range tiles, float* scratch) const {
    const Rows patches{scratch, plane_size(image_.channels)};
    const Rows sums{patches.from(points_).data, plane_size(packing_.columns)};
    float* const zeros = sums.from(points_).data;
    std::fill_n(zeros, image_.channels, 0.0F);

    for (std::size_t i = 0; i < tiles.size; ++i) {
      read(locate(tiles.begin + i), zeros, patches.from(0, i * image_.channels));
    }
    for (std::size_t point = 0; point < points_; ++point) {
      matmul(packing_,
             {.rows = tiles.size,
              .x = {patches.from(point).data, image_.channels},
              .weights = product_.weights + point * packing_.size(),
              .out = {sums.from(point).data, packing_.columns}},
             Team::solo());
    }
    for (std::size_t i = 0; i < tiles.size; ++i) {
      write(locate(tiles.begin + i), {sums.from(0, i * packing_.columns).data, sums.stride});
    }
  }

 private:
  /// Of a tile's first output.
  struct Corner {
    std::size_t image;
    std::size_t row;
    std::size_t column;
  };

  Corner locate(std::size_t tile) const {
    const std::size_t per_line = divide_up(width_, m_);
    const std::size_t within = tile % tiles_per_image();
    return {tile / tiles_per_image(), within / per_line * m_, within % per_line * m_};
  }

  void read(const Corner& corner, const float* zeros, Rows transformed) const {
    std::array<const float*, most_points> patch;
    for (std::size_t y = 0, i = 0; y < patch_rows_; ++y) {
      for (std::size_t x = 0; x < m_ + 2; ++x, ++i) {
        // Before the edge these wrap around, and so fail the same test as those past it.
        const std::size_t row = corner.row + y - image_.down.before;
        const std::size_t column = corner.column + x - image_.across.before;
        const std::size_t pixel = (corner.image * image_.height + row) * image_.width + column;
        patch[i] = row < image_.height && column < image_.width
                       ? product_.x.data + pixel * image_.channels
                       : zeros;
      }
    }
    transforms_.input(patch.data(), image_.channels, transformed);
  }

  void write(const Corner& corner, ConstRows sums) const {
    const std::size_t first = (corner.image * height_ + corner.row) * width_ + corner.column;
    const std::size_t rows = std::min(m_, height_ - corner.row);
    const std::size_t columns = std::min(m_, width_ - corner.column);
    std::array<const float*, 16> addends{};
    std::array<float*, 16> pixels{};
    for (std::size_t y = 0; y < rows; ++y) {
      for (std::size_t x = 0; x < columns; ++x) {
        addends[y * m_ + x] = product_.addend.from(first + y * width_ + x).data;
        pixels[y * m_ + x] = product_.out.from(first + y * width_ + x).data;
      }
    }
    transforms_.output(sums, packing_.columns, product_.bias, addends.data(), pixels.data());
    for (std::size_t y = 0; y < rows; ++y)
      isa_.activate_with(product_.activation, product_.out.from(first + y * width_), columns,
                         packing_.columns);
  }

  const Isa& isa_;
  const WinogradTransforms& transforms_;
  std::size_t m_;
  std::size_t patch_rows_;
  std::size_t points_;
  const ImageWindow& image_;
  Packing packing_;
  const Product& product_;
  std::size_t height_;  ///< of the output
  std::size_t width_;
};

}  // namespace

bool Winograd::is_worthwhile() const {
  const auto fits = [](const Slide& slide, std::size_t length) {
    return slide.size == 3 && slide.stride == 1 && slide.positions(length) >= 6;
  };
  if (is_signal())
    return m == 4 && fits(image.across, image.width) && std::min(image.channels, outputs) >= 128;
  return fits(image.down, image.height) && fits(image.across, image.width) &&
         std::min(image.channels, outputs) >= 32;
}

// The larger tile has 36 matrices to read in the place of 16, and wastes more at the edges.
Winograd Winograd::for_constant() const {
  const bool is_large =
      std::min(image.down.positions(image.height), image.across.positions(image.width)) >= 12;
  return {isa, image, outputs, is_large || is_signal() ? 4U : 2U};
}

std::size_t Winograd::packed_size() const {
  return points() * Packing{isa, image.channels, outputs}.size();
}

void Winograd::pack(const float* kernel, float* packed) const {
  std::vector<float> matrix(image.channels * outputs);
  pack_with(kernel, packed, {matrix.data()}, Team::solo());
}

void Winograd::pack_with(const float* kernel, float* packed, Rows scratch,
                         Team& team) const noexcept {
  const Packing packing{isa, image.channels, outputs};
  const std::size_t size = image.channels * outputs;
  const std::size_t stride = packing.size();
  // One pass leaves each point's matrix where its panels will lie. The matrices are often a power
  // of two apart, and would evict each other, so each gets a run of values at a time.
  constexpr std::size_t run = 256;
  team.for_each(divide_up(size, run), [&](std::size_t task, std::size_t) {
    std::array<std::array<float, run>, most_points> values;
    const std::size_t first = task * run;
    const std::size_t count = std::min(run, size - first);
    for (std::size_t i = 0; i < count; ++i) {
      const auto line = [&](std::size_t row) {
        const float* const taps = kernel + 3 * row * size + first + i;
        return transform_taps(m, taps[0], taps[size], taps[2 * size]);
      };
      const std::array lines{line(0), line(is_signal() ? 0 : 1), line(is_signal() ? 0 : 2)};
      for (std::size_t x = 0; x < m + 2; ++x) {
        auto column = transform_taps(m, lines[0][x], lines[1][x], lines[2][x]);
        if (is_signal()) column[0] = lines[0][x];
        for (std::size_t y = 0; y < patch_rows(); ++y) values[(m + 2) * y + x][i] = column[y];
      }
    }
    for (std::size_t point = 0; point < points(); ++point) {
      std::copy_n(values[point].begin(), count, packed + point * stride + first);
    }
  });
  team.for_each(points(), [&](std::size_t point, std::size_t thread) {
    float* const matrix = scratch.from(thread).data;
    std::copy_n(packed + point * stride, size, matrix);
    packing.pack(matrix, packed + point * stride);
  });
}

std::size_t Winograd::scratch_size() const {
  return points() * (plane_size(image.channels) + plane_size(outputs)) + image.channels;
}

void Winograd::convolve(const Product& product, std::size_t count, Rows scratch,
                        Team& team) const noexcept {
  const ImageTiling tiling(*this, product);
  const std::size_t tiles = count * tiling.tiles_per_image();
  const Split blocks(tiles, std::min(tiles, round_up(divide_up(tiles, block_tiles), team.size())));
  team.for_each(blocks.count(), [&](std::size_t block, std::size_t thread) {
    tiling.convolve(blocks[block], scratch.from(thread).data);
  });
}

}  // namespace motoric::kernels
