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

void sum_block(const Isa& isa, const OuterProducts& products, Range rows, Range columns) {
  const Terms terms(products.loops);
  const Split blocks = Split::into_runs_of(block_terms, terms.count());
  const Split tiles = Split::into_runs_of(max_tile_rows, rows.size);
  const std::size_t vectors = divide_up(columns.size, isa.lanes);
  const std::size_t width = vectors * isa.lanes;
  const float* const y = products.y + columns.begin;
  // A copy of y's runs fills their last vectors, and keeps distant ones out of the same cache sets.
  const bool copies = columns.size < width || products.columns > 4 * isa.panel_width();
  alignas(cache_line_bytes) std::array<float, block_terms * widest_panel> panel;
  std::array<OuterTile::Term, block_terms> room;

  for (std::size_t block = 0; block < blocks.count(); ++block) {
    const std::span<OuterTile::Term> listed = terms.list(blocks[block], room);
    for (std::size_t k = 0; copies && k < listed.size(); ++k) {
      isa.copy_padded({y + listed[k].y}, 1, columns.size, {&panel[k * width]});
      listed[k].y = k * width;
    }
    OuterTile tile{.y = copies ? panel.data() : y,
                   .terms = listed,
                   .columns = columns.size,
                   .adds = block > 0};
    for (std::size_t t = 0; t < tiles.count(); ++t) {
      const std::size_t row = rows.begin + tiles[t].begin;
      tile.x = products.x + row;
      tile.out = products.out.from(row, columns.begin);
      isa.outer_tiles[tiles[t].size - 1][vectors - 1](tile);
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
  workers.for_each(blocks.count() * panels, [&](std::size_t task, std::size_t) {
    const std::size_t first = task % panels * isa.panel_width();
    sum_block(isa, products, blocks[task / panels],
              {first, std::min(isa.panel_width(), products.columns - first)});
  });
}

}  // namespace motoric::kernels
