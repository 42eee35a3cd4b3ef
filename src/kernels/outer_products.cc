#include "kernels/outer_products.h"

#include <algorithm>

#include "kernels/memory.h"
#include "kernels/split.h"

namespace motoric::kernels {
namespace {

// The terms are taken this many at a time, so that their runs stay in cache while all the tiles of
// a task pass over them.
constexpr std::size_t block_terms = 96;
constexpr std::size_t block_rows = 44 * max_tile_rows;
constexpr std::size_t block_columns = 256;
constexpr std::size_t widest_panel = max_tile_vectors * cache_line_floats;

/// Goes through the loops, a block at a time.
class Terms {
 public:
  explicit Terms(const std::array<OuterProducts::Loop, 3>& loops)
      : loops_(loops), count_(loops[0].count * loops[1].count * loops[2].count) {}

  std::size_t count() const { return count_; }

  std::span<OuterTile::Term> list(Range terms, std::span<OuterTile::Term> room) const {
    const auto [inner, middle, outer] = loops_;
    std::size_t i = terms.begin % inner.count;
    std::size_t j = terms.begin / inner.count % middle.count;
    std::size_t k = terms.begin / inner.count / middle.count;
    for (OuterTile::Term& term : room.first(terms.size)) {
      term = {i * inner.x_stride + j * middle.x_stride + k * outer.x_stride,
              i * inner.y_stride + j * middle.y_stride + k * outer.y_stride};
      if (++i < inner.count) continue;
      i = 0;
      if (++j < middle.count) continue;
      j = 0;
      ++k;
    }
    return room.first(terms.size);
  }

 private:
  std::array<OuterProducts::Loop, 3> loops_;
  std::size_t count_;
};

/// Takes one block of terms through one panel's columns.
void add_block(const Isa& isa, const OuterProducts& products, OuterTile tile, Range rows,
               Range columns) {
  const Split tiles = Split::into_runs_of(max_tile_rows, rows.size);
  const std::size_t vectors = divide_up(columns.size, isa.lanes);
  const std::size_t width = vectors * isa.lanes;
  tile.y = products.y + columns.begin;
  tile.columns = columns.size;

  // A copy of y's runs fills their last vectors, and keeps distant ones out of the same cache sets.
  alignas(cache_line_bytes) std::array<float, block_terms * widest_panel> panel;
  std::array<OuterTile::Term, block_terms> copied;
  if (columns.size < width || products.columns > 4 * isa.panel_width()) {
    const std::size_t stride = products.loops[0].y_stride;
    for (std::size_t k = 0, first = 0; k < tile.terms.size(); ++k) {
      copied[k] = {tile.terms[k].x, k * width};
      if (k + 1 < tile.terms.size() && tile.terms[k + 1].y == tile.terms[k].y + stride) continue;
      isa.copy_padded({tile.y + tile.terms[first].y, stride}, k + 1 - first, columns.size,
                      {&panel[first * width], width});
      first = k + 1;
    }
    tile.y = panel.data();
    tile.terms = std::span(copied).first(tile.terms.size());
  }
  for (std::size_t t = 0; t < tiles.count(); ++t) {
    const std::size_t row = rows.begin + tiles[t].begin;
    tile.x = products.x + row;
    tile.out = products.out.from(row, columns.begin);
    isa.outer_tiles[tiles[t].size - 1][vectors - 1](tile);
  }
}

void sum_part(const Isa& isa, const OuterProducts& products, Range rows, Range panels) {
  const Terms terms(products.loops);
  const Split blocks = Split::into_runs_of(block_terms, terms.count());
  std::array<OuterTile::Term, block_terms> room;
  for (std::size_t block = 0; block < blocks.count(); ++block) {
    const OuterTile tile{.terms = terms.list(blocks[block], room), .adds = block > 0};
    for (std::size_t panel = panels.begin; panel < panels.end(); ++panel) {
      const std::size_t first = panel * isa.panel_width();
      add_block(isa, products, tile, rows,
                {first, std::min(isa.panel_width(), products.columns - first)});
    }
  }
}

}  // namespace

void sum_outer_products(const Isa& isa, const OuterProducts& products, Team& team) noexcept {
  const std::size_t work = Terms(products.loops).count() * products.rows * products.columns;
  if (work == 0) {
    for (std::size_t row = 0; row < products.rows; ++row)
      std::fill_n(products.out.from(row).data, products.columns, 0.0F);
    return;
  }
  Team& workers = team_for(work, team);
  const std::size_t panels = divide_up(products.columns, isa.panel_width());
  // Where the panels are too few to keep the team busy, the rows are cut finer.
  const std::size_t wanted = panels % workers.size() == 0 ? 1 : workers.size();
  const Split blocks(products.rows, std::min(round_up(divide_up(products.rows, block_rows), wanted),
                                             divide_up(products.rows, max_tile_rows)));
  const std::size_t fewest_groups = divide_up(products.columns, block_columns);
  const Split groups(panels, std::min(panels, round_up(fewest_groups, workers.size())));
  workers.for_each(blocks.count() * groups.count(), [&](std::size_t task, std::size_t) {
    sum_part(isa, products, blocks[task / groups.count()], groups[task % groups.count()]);
  });
}

}  // namespace motoric::kernels
