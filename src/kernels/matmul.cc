#include "kernels/matmul.h"

#include <algorithm>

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
constexpr std::size_t copied_stride = block_depth + cache_line_floats;
// Packing takes a few rows at a time, so that both reads and writes run through whole pages.
constexpr std::size_t band_rows = 16;

/// The columns of these panels.
Range columns_of(const Packing& packing, Range panels) {
  const std::size_t width = packing.isa->panel_width();
  const std::size_t first = panels.begin * width;
  return {first, std::min(panels.size * width, packing.columns - first)};
}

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
ConstRows start_of(const Product& product) {
  return product.adds ? ConstRows{product.out.data, product.out.stride} : ConstRows{product.bias};
}

/// Takes the only row through several whole panels at once, or through the narrow last one.
void multiply_row(const Packing& packing, const Product& product, Range panels) {
  const Isa& isa = *packing.isa;
  const Range columns = columns_of(packing, panels);
  const Tile tile{.x = {product.x.data},
                  .depth = packing.depth,
                  .columns = columns.size,
                  .weights = product.weights + panels.begin * packing.panel_stride(),
                  .panel_stride = packing.panel_stride(),
                  .start = start_of(product).from(0, columns.begin),
                  .addend = product.addend.from(0, columns.begin),
                  .out = product.out.from(0, columns.begin)};
  if (panels.size > 1) {
    isa.row_tiles[panels.size - 1](tile);
  } else {
    isa.tiles[0][divide_up(columns.size, isa.lanes) - 1](tile);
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
  const Range columns = columns_of(packing, {panel, 1});
  const std::size_t vectors = divide_up(columns.size, isa.lanes);
  const std::size_t width = vectors * isa.lanes;
  const std::size_t lines = divide_up(width, cache_line_floats);
  const DepthBlocks depths(packing.depth, product.windows);
  const Split tiles = Split::into_runs_of(max_tile_rows, rows.size);
  const bool is_far = product.rows * packing.columns > block_size;  // the result is not in L2

  for (std::size_t d = 0; d < depths.count(); ++d) {
    const Range depth = depths[d];
    const bool last = d + 1 == depths.count();
    Tile tile{.columns = columns.size,
              .weights = product.weights + panel * packing.panel_stride() + depth.begin * width,
              .prefetch_step = divide_up(width * sizeof(float), lines * tiles.count())};
    tile.prefetch = tile.weights + depth.size * width;
    const std::size_t offset = depths.shape(d, tile);

    for (std::size_t t = 0; t < tiles.count(); ++t) {
      const std::size_t row = rows.begin + tiles[t].begin;
      const std::size_t height = tiles[t].size;
      find_rows(product, {row, height}, offset, tile);
      tile.out = product.out.from(row, columns.begin);
      tile.start = d == 0 ? start_of(product).from(row, columns.begin)
                          : ConstRows{tile.out.data, tile.out.stride};
      if (last) tile.addend = product.addend.from(row, columns.begin);
      if (is_far && d == 0) prefetch_block(tile.out, height, columns.size);
      if (is_far && last) prefetch_block(tile.addend, height, columns.size);
      isa.tiles[height - 1][vectors - 1](tile);
      if (last) isa.activate_with(product.activation, tile.out, height, tile.columns);
      tile.prefetch += depth.size * lines * tile.prefetch_step / sizeof(float);
    }
  }
}

/// Takes a block of rows through some panels of narrow weights. Each block of depth is copied,
/// since long rows would share a few sets of the cache, and each panel's part is widened beside it.
void multiply_narrow(const Packing& packing, const Product& product, Range rows, Range panels,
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
      const Range columns = columns_of(packing, {panel, 1});
      const std::size_t width = round_up(columns.size, isa.lanes);
      const std::size_t lines = divide_up(width, cache_line_floats);
      const BFloat16* const stored = reinterpret_cast<const BFloat16*>(product.weights) +
                                     panel * packing.panel_stride() + depth.begin * width;
      isa.widen(stored, depth.size * width, scratch);
      Tile tile{.depth = depth.size,
                .columns = columns.size,
                .weights = scratch,
                .prefetch = reinterpret_cast<const float*>(stored + packing.panel_stride()),
                .prefetch_step = divide_up(width * sizeof(BFloat16), lines * tiles.count())};

      for (std::size_t t = 0; t < tiles.count(); ++t) {
        const auto [first, height] = tiles[t];
        const std::size_t row = rows.begin + first;
        for (std::size_t r = 0; r < height; ++r) tile.x[r] = x.from(first + r).data;
        tile.out = product.out.from(row, columns.begin);
        tile.start = d == 0 ? start_of(product).from(row, columns.begin)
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

std::size_t Packing::panel_count() const { return divide_up(columns, isa->panel_width()); }

// The spare line keeps panels that are read side by side out of the same cache sets.
std::size_t Packing::panel_stride() const { return depth * isa->panel_width() + cache_line_floats; }

std::size_t Packing::size() const {
  const std::size_t weights =
      depth * round_up(columns, isa->lanes) + panel_count() * cache_line_floats;
  return is_narrow ? divide_up(weights, 2) : weights;
}

std::size_t Packing::scratch_size() const {
  return is_narrow ? block_depth * isa->panel_width() + narrow_task_rows * copied_stride : 0;
}

void Packing::pack(const float* matrix, float* packed) const {
  if (!is_narrow) return pack_rows({matrix, columns}, packed, Team::solo());
  for (std::size_t band = 0; band < depth; band += band_rows) {
    for (std::size_t panel = 0; panel < panel_count(); ++panel) {
      const Range taken = columns_of(*this, {panel, 1});
      const std::size_t width = round_up(taken.size, isa->lanes);
      for (std::size_t row = band; row < std::min(depth, band + band_rows); ++row) {
        auto* const to = reinterpret_cast<BFloat16*>(packed) + panel * panel_stride() + row * width;
        convert_all<narrow_again>(matrix + row * columns + taken.begin, taken.size, to);
        std::fill(to + taken.size, to + width, BFloat16{});
      }
    }
  }
}

void Packing::pack_rows(ConstRows rows, float* packed, Team& team) const noexcept {
  const Split bands = Split::into_runs_of(band_rows, depth);
  team_for(depth * columns, team).for_each(bands.count(), [&](std::size_t band, std::size_t) {
    for (std::size_t panel = 0; panel < panel_count(); ++panel) {
      const Range taken = columns_of(*this, {panel, 1});
      const Rows to{packed + panel * panel_stride(), round_up(taken.size, isa->lanes)};
      const auto [first, count] = bands[band];
      isa->copy_padded(rows.from(first, taken.begin), count, taken.size, to.from(first));
    }
  });
}

void Packing::pack_columns(ConstRows transposed, float* packed, Team& team) const noexcept {
  team_for(depth * columns, team).for_each(panel_count(), [&](std::size_t panel, std::size_t) {
    const Range taken = columns_of(*this, {panel, 1});
    const Rows rows{packed + panel * panel_stride(), round_up(taken.size, isa->lanes)};
    if (taken.size < rows.stride) std::fill_n(rows.data, depth * rows.stride, 0.0F);
    isa->transpose(transposed.from(taken.begin), taken.size, depth, rows);
  });
}

void matmul(const Packing& packing, const Product& product, Team& team) noexcept {
  Team& workers = team_for(product.rows * packing.depth * packing.columns, team);
  const std::size_t panels = packing.panel_count();

  if (packing.is_narrow) {
    const Split blocks = Split::into_runs_of(narrow_task_rows, product.rows);
    const std::size_t fewest_groups = divide_up(packing.columns, narrow_task_columns);
    const Split groups(panels, std::min(panels, round_up(fewest_groups, workers.size())));
    return workers.for_each(
        blocks.count() * groups.count(), [&](std::size_t task, std::size_t thread) {
          multiply_narrow(packing, product, blocks[task % blocks.count()],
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
  const std::size_t block_rows = std::max(least_block_rows, block_size / packing.depth);
  const Split blocks(product.rows,
                     std::max(divide_up(product.rows, block_rows),
                              std::min(wanted, divide_up(product.rows, max_tile_rows))));
  workers.for_each(blocks.count() * panels, [&](std::size_t task, std::size_t) {
    Range rows = blocks[task / panels];
    if (product.is_symmetric) {
      const std::size_t past_diagonal = columns_of(packing, {task % panels, 1}).end();
      if (rows.begin >= past_diagonal) return;
      rows.size = std::min(rows.size, past_diagonal - rows.begin);
    }
    multiply_block(packing, product, rows, task % panels);
  });
  if (product.is_symmetric) mirror(*packing.isa, product.out, product.rows, workers);
}

}  // namespace motoric::kernels
