// The gradient of attention. A block's weights p = softmax(q·kᵀ) are computed anew, and then,
// with dropout's factors f:
//   dp = f ⊙ dout·vᵀ,   ds = p ⊙ (dp − Σ p ⊙ dp),   dq = ds·k,   dk = dsᵀ·q,   dv = (f ⊙ p)ᵀ·dout

/// out [rows, columns] += a [rows, depth] · b, by the tiles of the matrix product.
HWY_NOINLINE void add_product(ConstRows a, ConstRows b, std::size_t rows, std::size_t depth,
                              std::size_t columns, float* panel, Rows out) {
  static constexpr auto tiles = tile_table(std::make_index_sequence<max_tile_rows>());
  for (std::size_t first = 0; first < columns; first += panel_vectors * lanes) {
    Tile tile{.depth = depth,
              .columns = std::min(panel_vectors * lanes, columns - first),
              .weights = panel,
              .prefetch = panel};
    const std::size_t vectors = (tile.columns + lanes - 1) / lanes;
    for (std::size_t k = 0; k < depth; ++k) {
      for_each_vector(tile.columns, [&](std::size_t i, std::size_t n) HWY_ATTR {
        store(load(b.data + k * b.stride + first + i, n), panel + k * vectors * lanes + i);
      });
    }
    for (std::size_t row = 0; row < rows; row += max_tile_rows) {
      const std::size_t height = std::min(max_tile_rows, rows - row);
      for (std::size_t r = 0; r < height; ++r) tile.x[r] = a.data + (row + r) * a.stride;
      tile.out = out.from(row, first);
      tile.start = {tile.out.data, out.stride};
      tiles[height - 1][vectors - 1](tile);
    }
  }
}

/// Turns logits into p, and dp into ds.
template <std::size_t vectors>
HWY_INLINE void pull_softmax(float* weights, float* slopes, std::size_t keys) {
  constexpr std::size_t width = vectors * lanes;
  Vector shares[vectors];
  exponentiate(weights, keys, shares);
  Vector means[vectors];
  MOTORIC_UNROLLED for (Vector& mean : means) mean = splat(0);
  for (std::size_t row = 0; row < keys * width; row += width) {
    MOTORIC_UNROLLED for (std::size_t v = 0; v < vectors; ++v) {
      const Vector p = load(weights + row + v * lanes) * shares[v];
      store(p, weights + row + v * lanes);
      means[v] = hn::MulAdd(p, load(slopes + row + v * lanes), means[v]);
    }
  }
  for (std::size_t row = 0; row < keys * width; row += width) {
    MOTORIC_UNROLLED for (std::size_t v = 0; v < vectors; ++v) {
      const std::size_t at = row + v * lanes;
      store(load(weights + at) * (load(slopes + at) - means[v]), slopes + at);
    }
  }
}

/// `weigh`, compiled once for the three uses below.
template <std::size_t vectors>
HWY_NOINLINE void weigh_rows(const Weighing job, std::size_t rows, float* out) {
  weigh<vectors, weighed_rows<vectors>>(job, 0, rows, out);
}

template <std::size_t vectors>
void attend_gradient(const QueryBlockGradient& job) {
  constexpr std::size_t width = vectors * lanes;
  const auto& [block, dout, dq, dk, dv] = job;
  float* const weights = block.scratch;                // [keys, width]
  float* const slopes = weights + block.keys * width;  // likewise
  float* const spare = slopes + block.keys * width;    // qᵀ, doutᵀ, dqᵀ, and then panels

  transpose(block.q, block.queries, block.key_size, {spare, width});
  weigh_rows<vectors>({block.k.data, block.k.stride, 1, spare, block.key_size, false}, block.keys,
                      weights);
  transpose(dout, block.queries, block.value_size, {spare, width});
  weigh_rows<vectors>({block.v.data, block.v.stride, 1, spare, block.value_size, false}, block.keys,
                      slopes);
  hide_keys<vectors>(block, weights, hidden_logit);
  if (block.dropout.data != nullptr) drop_out(block, slopes, width);
  pull_softmax<vectors>(weights, slopes, block.keys);
  if (block.dropout.data != nullptr) drop_out(block, weights, width);
  // Only a mask can leave a query with no key, and so give weight to logits that are constants.
  if (block.mask != nullptr) hide_keys<vectors>(block, slopes, 0);

  weigh_rows<vectors>({block.k.data, 1, block.k.stride, slopes, block.keys, false}, block.key_size,
                      spare);
  transpose({spare, width}, block.key_size, block.queries, dq);
  add_product({slopes, width}, block.q, block.keys, block.queries, block.key_size, spare, dk);
  add_product({weights, width}, dout, block.keys, block.queries, block.value_size, spare, dv);
}

template <std::size_t... vectors>
constexpr decltype(Isa::attend_gradient) attend_gradient_table(std::index_sequence<vectors...>) {
  return {attend_gradient<vectors + 1>...};
}
