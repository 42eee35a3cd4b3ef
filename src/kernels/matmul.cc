#include "kernels/matmul.h"

#include <algorithm>
#include <utility>

#include "kernels/memory.h"
#include "kernels/split.h"
#include "kernels/transpose.h"

namespace motoric::kernels {
namespace {

// A panel is taken this deep at a time, so that it stays in L2 while all the rows pass over it.
constexpr std::size_t block_depth = 512;
// Rows are taken in blocks of this many floats, so that a block stays in L2 while all the panels
// pass over it; but never so few rows that the weights' trip from memory would show.
constexpr std::size_t block_size = 96 << 10;
constexpr std::size_t least_block_rows = 11 * max_tile_rows;
// With narrow weights, a task has so many rows that widening does not show, and so many columns
// that copying its rows does not.
constexpr std::size_t narrow_task_rows = 23 * max_tile_rows;
constexpr std::size_t narrow_task_columns = 1024;
// Up to so many rows, each tile widens the weights for itself.
constexpr std::size_t most_rows_unwidened = 4 * max_tile_rows;
constexpr std::size_t copied_stride = block_depth + cache_line_floats;

/// Points a tile at these rows of x, `offset` floats in.
void find_rows(const Product& product, Range rows, std::size_t offset, Tile& tile) {
  const Windows* const windows = product.windows;
  if (windows == nullptr) {
    for (std::size_t r = 0; r < rows.size; ++r)
      tile.x[r] = product.x.from(rows.begin + r, offset).data;
    return;
  }
  for (std::size_t r = 0; r < rows.size;) {
    const std::size_t line = (rows.begin + r) / windows->per_line;
    const std::size_t start = offset + line / windows->lines * windows->image_stride +
                              line % windows->lines * windows->line_stride;
    for (std::size_t column = (rows.begin + r) % windows->per_line;
         column < windows->per_line && r < rows.size; ++column) {
      tile.x[r++] = product.x.from(column, start).data;
    }
  }
}

void find_terms(const Product& product, Range rows, std::span<const float*> terms) {
  const Windows* const windows = product.windows;
  for (std::size_t r = 0; r < rows.size; ++r) {
    const std::size_t row = rows.begin + r;
    terms[r] =
        product.terms.from(windows == nullptr ? row : row / (windows->per_line * windows->lines))
            .data;
  }
}

/// The depth of a product in blocks: parts of a row's one segment, or runs of its several.
class DepthBlocks {
 public:
  DepthBlocks(std::size_t depth, const Windows* windows)
      : windows_(windows != nullptr && windows->segments > 1 ? windows : nullptr),
        unit_(windows_ != nullptr ? depth / windows_->segments : 1),
        units_(Split::into_runs_of(std::max<std::size_t>(1, block_depth / unit_), depth / unit_)) {}

  std::size_t count() const { return units_.count(); }
  /// The block's rows of the weights.
  Range operator[](std::size_t block) const {
    return {units_[block].begin * unit_, units_[block].size * unit_};
  }
  /// Tells a tile how to walk the block, and returns where it starts in a row of x.
  std::size_t shape(std::size_t block, Tile& tile) const {
    const Range units = units_[block];
    tile.depth = windows_ != nullptr ? unit_ : units.size;
    if (windows_ == nullptr) return units.begin;
    tile.segments = units.size;
    tile.segment_stride = windows_->segment_stride;
    return units.begin * windows_->segment_stride;
  }

 private:
  const Windows* windows_;
  std::size_t unit_;
  Split units_;
};

/// What the sums start from.
ConstRows start_of(const Packing& packing, const Product& product) {
  if (is_whole(packing.format)) return {};  // They take the bias once they are floats.
  return product.adds ? ConstRows{product.out.data, product.out.stride} : ConstRows{product.bias};
}

/// A narrow kernel fills a whole panel, so the last few columns go by way of a copy.
void run_tile(const Packing& packing, const Tile& tile, std::size_t rows) {
  const Isa& isa = *packing.isa;
  if (packing.format == Format::float32)
    return isa.tiles[rows - 1][divide_up(tile.columns, isa.lanes) - 1](tile);
  const Isa::TileKernel kernel =
      isa.narrow_tiles[static_cast<std::size_t>(packing.format)][rows - 1];
  if (tile.columns == isa.panel_width()) return kernel(tile);

  constexpr std::size_t stride = max_tile_vectors * cache_line_floats;
  std::array<std::array<float, max_tile_rows * stride>, 3> copies{};
  const auto copy_in = [&](ConstRows from, float* to) {
    if (from.data != nullptr) isa.copy_padded(from, rows, tile.columns, {to, stride});
    return ConstRows{from.data == nullptr ? nullptr : to, stride};
  };
  Tile whole = tile;
  whole.start = copy_in(tile.start, copies[0].data());
  whole.addend = copy_in(tile.addend, copies[1].data());
  whole.bias = copy_in({tile.bias}, copies[2].data()).data;
  whole.out = {copies[0].data(), stride};
  kernel(whole);
  for (std::size_t r = 0; r < rows; ++r)
    std::copy_n(whole.out.from(r).data, tile.columns, tile.out.from(r).data);
}

/// Takes the only row through several whole panels at once, or through the narrow last one.
void multiply_row(const Packing& packing, const Product& product, Range panels) {
  const Isa& isa = *packing.isa;
  const Range columns = packing.columns_of(panels);
  const float* const weights = product.weights + panels.begin * packing.panel_stride();
  const Tile tile{.x = {product.x.data},
                  .depth = packing.words(),
                  .columns = columns.size,
                  .weights = weights,
                  .panel_stride = packing.panel_stride(),
                  .start = start_of(packing, product).from(0, columns.begin),
                  .addend = product.addend.from(0, columns.begin),
                  .out = product.out.from(0, columns.begin),
                  .column_terms = weights + packing.terms_offset(),
                  .row_terms = &product.terms.data,
                  .bias = ConstRows{product.bias}.from(0, columns.begin).data};
  if (panels.size == 1) {
    run_tile(packing, tile, 1);
  } else if (packing.format == Format::float32) {
    isa.row_tiles[panels.size - 1](tile);
  } else {
    isa.narrow_row_tiles[static_cast<std::size_t>(packing.format)][panels.size - 1](tile);
  }
  isa.activate_with(product.activation, tile.out, 1, tile.columns);
}

template <class Float>
void prefetch_block(RowsOf<Float> block, std::size_t rows, std::size_t columns) {
  for (std::size_t row = 0; block.data != nullptr && row < rows; ++row) {
    for (std::size_t i = 0; i < columns; i += cache_line_floats)
      prefetch(block.data, row * block.stride + i);
  }
}

/// Takes a block of rows through one panel, and meanwhile fetches the weights that come next.
void multiply_block(const Packing& packing, const Product& product, Range rows, std::size_t panel) {
  const Isa& isa = *packing.isa;
  const Range columns = packing.columns_of({panel, 1});
  const float* const weights = product.weights + panel * packing.panel_stride();
  const std::size_t width = packing.row_size(columns.size);
  const std::size_t lines = divide_up(width, cache_line_floats);
  const DepthBlocks depths(packing.words(), product.windows);
  const Split tiles = Split::into_runs_of(max_tile_rows, rows.size);
  const bool is_far = product.rows * packing.columns > block_size;  // the result is not in L2
  std::array<const float*, max_tile_rows> row_terms;

  for (std::size_t d = 0; d < depths.count(); ++d) {
    const Range depth = depths[d];
    const bool last = d + 1 == depths.count();
    Tile tile{.columns = columns.size,
              .weights = weights + depth.begin * width,
              .prefetch_step = divide_up(width * sizeof(float), lines * tiles.count()),
              .column_terms = last ? weights + packing.terms_offset() : nullptr,
              .row_terms = row_terms.data(),
              .bias = ConstRows{product.bias}.from(0, columns.begin).data};
    tile.prefetch = tile.weights + depth.size * width;
    // A lone tile reads a small matrix, which lies in L3, faster with no fetching ahead.
    if (tiles.count() == 1 && packing.depth * packing.columns <= block_size) tile.prefetch_step = 0;
    const std::size_t offset = depths.shape(d, tile);

    for (std::size_t t = 0; t < tiles.count(); ++t) {
      const std::size_t row = rows.begin + tiles[t].begin;
      const std::size_t height = tiles[t].size;
      find_rows(product, {row, height}, offset, tile);
      if (is_whole(packing.format)) find_terms(product, {row, height}, row_terms);
      tile.out = product.out.from(row, columns.begin);
      tile.start = d == 0 ? start_of(packing, product).from(row, columns.begin)
                          : ConstRows{tile.out.data, tile.out.stride};
      if (last) tile.addend = product.addend.from(row, columns.begin);
      if (is_far && d == 0) prefetch_block(tile.out, height, columns.size);
      if (is_far && last) prefetch_block(tile.addend, height, columns.size);
      run_tile(packing, tile, height);
      if (last) isa.activate_with(product.activation, tile.out, height, tile.columns);
      tile.prefetch += depth.size * lines * tile.prefetch_step / sizeof(float);
    }
  }
}

void widen_rows(const Packing& packing, const float* stored, std::size_t rows, Rows to) {
  const std::size_t width = packing.isa->panel_width();
  std::size_t count = to.stride;
  if (count == width) count *= std::exchange(rows, 1);  // A whole panel's rows make one run.
  for (std::size_t row = 0; row < rows; ++row, stored += width / 2) {
    if (packing.format == Format::widened_bfloat16) {
      packing.isa->widen(reinterpret_cast<const BFloat16*>(stored), count, to.from(row).data);
    } else {
      packing.isa->widen_halves(reinterpret_cast<const std::uint16_t*>(stored), count,
                                to.from(row).data);
    }
  }
}

/// Takes many rows through some panels of weights that are widened once for all of them. Each block
/// of depth is copied, since long rows would share a few sets of the cache.
void multiply_widened(const Packing& packing, const Product& product, Range rows, Range panels,
                      float* scratch) {
  const Isa& isa = *packing.isa;
  const Split depths = Split::into_runs_of(block_depth, packing.depth);
  const Split tiles = Split::into_runs_of(max_tile_rows, rows.size);
  const Rows x{scratch + block_depth * isa.panel_width(), copied_stride};

  for (std::size_t d = 0; d < depths.count(); ++d) {
    const Range depth = depths[d];
    const bool last = d + 1 == depths.count();
    isa.copy_padded(product.x.from(rows.begin, depth.begin), rows.size, depth.size, x);
    for (std::size_t panel = panels.begin; panel < panels.end(); ++panel) {
      const Range columns = packing.columns_of({panel, 1});
      const std::size_t width = round_up(columns.size, isa.lanes);
      const std::size_t lines = divide_up(width, cache_line_floats);
      const float* const stored =
          product.weights + panel * packing.panel_stride() + depth.begin * packing.row_size(width);
      widen_rows(packing, stored, depth.size, {scratch, width});
      Tile tile{.depth = depth.size,
                .columns = columns.size,
                .weights = scratch,
                .prefetch = stored + packing.panel_stride(),
                .prefetch_step = divide_up(width * sizeof(BFloat16), lines * tiles.count())};

      for (std::size_t t = 0; t < tiles.count(); ++t) {
        const auto [first, height] = tiles[t];
        const std::size_t row = rows.begin + first;
        for (std::size_t r = 0; r < height; ++r) tile.x[r] = x.from(first + r).data;
        tile.out = product.out.from(row, columns.begin);
        tile.start = d == 0 ? start_of(packing, product).from(row, columns.begin)
                            : ConstRows{tile.out.data, tile.out.stride};
        if (last) tile.addend = product.addend.from(row, columns.begin);
        prefetch_block(tile.out.from(height), height, columns.size);
        isa.tiles[height - 1][width / isa.lanes - 1](tile);
        if (last) isa.activate_with(product.activation, tile.out, height, tile.columns);
        tile.prefetch += depth.size * lines * tile.prefetch_step / sizeof(float);
      }
    }
  }
}

}  // namespace

std::size_t matmul_scratch(const Packing& packing) {
  return is_widened(packing.format)
             ? block_depth * packing.isa->panel_width() + narrow_task_rows * copied_stride
             : 0;
}

void matmul(const Packing& packing, const Product& product, Team& team) noexcept {
  Team& workers = team_for(product.rows * packing.depth * packing.columns, team);
  const std::size_t panels = packing.panel_count();

  if (is_widened(packing.format) && product.rows > most_rows_unwidened &&
      product.windows == nullptr) {
    const Split blocks = Split::into_runs_of(narrow_task_rows, product.rows);
    const std::size_t fewest_groups = divide_up(packing.columns, narrow_task_columns);
    const Split groups(panels, std::min(panels, round_up(fewest_groups, workers.size())));
    return workers.for_each(
        blocks.count() * groups.count(), [&](std::size_t task, std::size_t thread) {
          multiply_widened(packing, product, blocks[task % blocks.count()],
                           groups[task / blocks.count()], product.scratch.from(thread).data);
        });
  }

  if (product.rows == 1 && product.windows == nullptr) {
    const std::size_t whole = packing.columns / packing.isa->panel_width();
    const std::size_t fewest_groups = divide_up(whole, packing.isa->row_panels);
    const Split groups(whole, std::min(whole, round_up(fewest_groups, workers.size())));
    workers.for_each(groups.count() + panels - whole, [&](std::size_t task, std::size_t) {
      multiply_row(packing, product, task < groups.count() ? groups[task] : Range{whole, 1});
    });
    return;
  }

  // Where the panels are too few to keep the team busy, the rows are cut finer.
  const std::size_t wanted = workers.size() == 1 ? 1 : divide_up(2 * workers.size(), panels);
  const std::size_t block_rows = std::max(least_block_rows, block_size / packing.words());
  const Split blocks(product.rows,
                     std::max(divide_up(product.rows, block_rows),
                              std::min(wanted, divide_up(product.rows, max_tile_rows))));
  workers.for_each(blocks.count() * panels, [&](std::size_t task, std::size_t) {
    Range rows = blocks[task / panels];
    if (product.is_symmetric) {
      const std::size_t past_diagonal = packing.columns_of({task % panels, 1}).end();
      if (rows.begin >= past_diagonal) return;
      rows.size = std::min(rows.size, past_diagonal - rows.begin);
    }
    multiply_block(packing, product, rows, task % panels);
  });
  if (product.is_symmetric) mirror(*packing.isa, product.out, product.rows, workers);
}

}  // namespace motoric::kernels
