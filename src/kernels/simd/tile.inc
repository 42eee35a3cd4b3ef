// The innermost loop of every matrix product.

// Six rows of sums, a row of weights and one x must fit in the registers, of which there are 32
// or 16.
constexpr bool has_32_registers = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64;
constexpr std::size_t panel_vectors = has_32_registers ? 4 : 2;
// A single row is bound by memory, which gives more to several streams than to one.
constexpr std::size_t row_panels = has_32_registers ? 4 : 6;

template <Format format>
HWY_INLINE Vector load_weights(const float* row, std::size_t vector) {
  if constexpr (is_widened(format)) {
    return load_widened<format>(reinterpret_cast<const std::uint16_t*>(row) + vector * lanes);
  } else {
    return load(row + vector * lanes);
  }
}

/// bias + Σ x·w, where x = scale·(byte − zero) and w = its column's scale·byte.
HWY_INLINE Vector rescale(Vector sums, const Tile& tile, std::size_t row, std::size_t vector) {
  const float* const column = tile.column_terms + vector / panel_vectors * tile.panel_stride +
                              vector % panel_vectors * lanes;
  const Vector whole =
      hn::NegMulAdd(splat(tile.row_terms[row][1]), load(column + panel_vectors * lanes),
                    hn::ConvertTo(tag, hn::BitCast(ints, sums)));
  const Vector bias = tile.bias == nullptr ? splat(0) : load(tile.bias + vector * lanes);
  return hn::MulAdd(whole * splat(tile.row_terms[row][0]), load(column), bias);
}

/// Each sum takes its terms in order of depth, so a result does not depend on the tile that it is
/// in.
template <std::size_t rows, std::size_t vectors, std::size_t panels,
          Format format = Format::float32>
HWY_FLATTEN void multiply(const Tile& tile) {
  constexpr std::size_t width = vectors * panels;
  constexpr std::size_t row_floats = vectors * lanes / (is_widened(format) ? 2 : 1);
  const std::size_t last_lanes =
      format == Format::float32 ? tile.columns - (width - 1) * lanes : lanes;

  Vector sums[rows][width];
  const ConstRows start = tile.start;
  MOTORIC_UNROLLED for (std::size_t r = 0; r < rows; ++r) {
    MOTORIC_UNROLLED for (std::size_t v = 0; v < width; ++v) {
      sums[r][v] = start.data == nullptr ? splat(0)
                                         : load(start.data + r * start.stride + v * lanes,
                                                v + 1 < width ? lanes : last_lanes);
    }
  }

  const std::array<const float*, max_tile_rows> x = tile.x;
  const float* weights[panels];
  MOTORIC_UNROLLED for (std::size_t p = 0; p < panels; ++p) weights[p] =
      tile.weights + p * tile.panel_stride;
  const char* ahead = reinterpret_cast<const char*>(tile.prefetch);
  const std::size_t depth = tile.depth;
  const std::size_t prefetch_step = tile.prefetch_step;
  constexpr std::size_t lines = rows > 1 ? divide_up(row_floats, cache_line_floats) : 0;
  const bool fetches_each_line = lines * prefetch_step > cache_line_bytes;
  for (std::size_t segment = 0; segment < tile.segments; ++segment) {
    const std::size_t first = segment * tile.segment_stride;
    for (std::size_t k = first; k < first + depth; ++k) {
      MOTORIC_UNROLLED for (std::size_t line = 0; line < lines; ++line) {
        if (line == 0 || fetches_each_line) __builtin_prefetch(ahead + line * prefetch_step, 0, 2);
      }
      ahead += lines * prefetch_step;
      Vector w[width];
      MOTORIC_UNROLLED for (std::size_t v = 0; v < width; ++v) w[v] =
          load_weights<format>(weights[v / vectors], v % vectors);
      MOTORIC_UNROLLED for (const float*& panel : weights) {
        panel += row_floats;
        asm("" : "+r"(panel));  // or GCC keeps an index for each vector, and runs out of registers
      }
      MOTORIC_UNROLLED for (std::size_t r = 0; r < rows; ++r) {
        const Vector factor = splat(x[r][k]);
        MOTORIC_UNROLLED for (std::size_t v = 0; v < width; ++v) {
          sums[r][v] = add_products<format>(sums[r][v], factor, w[v]);
        }
      }
    }
  }

  if (is_whole(format) && tile.column_terms != nullptr) {
    MOTORIC_UNROLLED for (std::size_t i = 0; i < rows * width; ++i) sums[i % rows][i / rows] =
        rescale(sums[i % rows][i / rows], tile, i % rows, i / rows);
  }
  const ConstRows addend = tile.addend;
  const Rows out = tile.out;
  MOTORIC_UNROLLED for (std::size_t r = 0; r < rows; ++r) {
    MOTORIC_UNROLLED for (std::size_t v = 0; v < width; ++v) {
      const std::size_t n = v + 1 < width ? lanes : last_lanes;
      if (addend.data != nullptr)
        sums[r][v] += load(addend.data + r * addend.stride + v * lanes, n);
      store(sums[r][v], out.data + r * out.stride + v * lanes, n);
    }
  }
}

template <std::size_t rows, std::size_t... vectors>
constexpr std::array<Isa::TileKernel, max_tile_vectors> tiles_of(std::index_sequence<vectors...>) {
  return {multiply<rows, vectors + 1, 1>...};
}

template <std::size_t... rows>
constexpr decltype(Isa::tiles) tile_table(std::index_sequence<rows...>) {
  return {tiles_of<rows + 1>(std::make_index_sequence<panel_vectors>())...};
}

template <std::size_t... panels>
constexpr decltype(Isa::row_tiles) row_tile_table(std::index_sequence<panels...>) {
  return {multiply<1, panel_vectors, panels + 1>...};
}

static_assert(max_tile_rows == max_tile_panels);

/// For 1, 2, … rows, or else panels. Empty if this target lacks the instruction.
template <Format format, bool counts_rows, std::size_t... counts>
constexpr std::array<Isa::TileKernel, max_tile_rows> narrow_tiles_of(
    std::index_sequence<counts...>) {
  if constexpr (can_multiply<format>) {
    return {multiply < counts_rows ? counts + 1 : 1, panel_vectors, counts_rows ? 1 : counts + 1,
            format > ...};
  } else {
    return {};
  }
}

template <std::size_t... formats>
constexpr decltype(Isa::narrow_tiles) narrow_tile_table(std::index_sequence<formats...>) {
  return {narrow_tiles_of<static_cast<Format>(formats), true>(
      std::make_index_sequence<max_tile_rows>())...};
}

template <std::size_t... formats>
constexpr decltype(Isa::narrow_row_tiles) narrow_row_tile_table(std::index_sequence<formats...>) {
  return {narrow_tiles_of<static_cast<Format>(formats), false>(
      std::make_index_sequence<row_panels>())...};
}
