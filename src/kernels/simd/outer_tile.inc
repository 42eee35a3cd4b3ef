// The innermost loop of xᵀ·y, with both read where they lie.

template <std::size_t rows, std::size_t vectors>
void add_outer_products(const OuterTile& tile) {
  const std::size_t last_lanes = tile.columns - (vectors - 1) * lanes;
  Vector sums[rows][vectors];
  MOTORIC_UNROLLED for (std::size_t i = 0; i < rows * vectors; ++i) sums[i / vectors][i % vectors] =
      splat(0);

  const float* const xs = tile.x;
  const float* const ys = tile.y;
  for (const OuterTile::Term& term : tile.terms) {
    Vector y[vectors];
    MOTORIC_UNROLLED for (std::size_t v = 0; v < vectors; ++v) y[v] = load(ys + term.y + v * lanes);
    MOTORIC_UNROLLED for (std::size_t r = 0; r < rows; ++r) {
      const Vector factor = splat(xs[term.x + r]);
      MOTORIC_UNROLLED for (std::size_t v = 0; v < vectors; ++v) sums[r][v] =
          hn::MulAdd(factor, y[v], sums[r][v]);
    }
  }

  const Rows out = tile.out;
  const bool adds = tile.adds;
  MOTORIC_UNROLLED for (std::size_t r = 0; r < rows; ++r) {
    MOTORIC_UNROLLED for (std::size_t v = 0; v < vectors; ++v) {
      const std::size_t n = v + 1 < vectors ? lanes : last_lanes;
      float* const place = out.data + r * out.stride + v * lanes;
      store(adds ? sums[r][v] + load(place, n) : sums[r][v], place, n);
    }
  }
}

template <std::size_t rows, std::size_t... vectors>
constexpr std::array<Isa::OuterKernel, max_tile_vectors> outer_tiles_of(
    std::index_sequence<vectors...>) {
  return {add_outer_products<rows, vectors + 1>...};
}

template <std::size_t... rows>
constexpr decltype(Isa::outer_tiles) outer_tile_table(std::index_sequence<rows...>) {
  return {outer_tiles_of<rows + 1>(std::make_index_sequence<panel_vectors>())...};
}
