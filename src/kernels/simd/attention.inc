// Attention with the queries across the lanes. The softmax then runs down the vectors and never
// across one, heads of any size fill the registers, and keys and values are read where they lie.

/// to[j][i] = from[i][j]
HWY_INLINE void transpose(ConstRows from, std::size_t rows, std::size_t columns, Rows to) {
  std::size_t whole_rows = 0;
  std::size_t whole_columns = 0;
#if HWY_TARGET != HWY_SCALAR
  const hn::FixedTag<float, 4> quad;
  whole_rows = rows / 4 * 4;
  whole_columns = columns / 4 * 4;
  for (std::size_t i = 0; i < whole_rows; i += 4) {
    for (std::size_t j = 0; j < whole_columns; j += 4) {
      const float* const source = from.data + i * from.stride + j;
      const auto a = hn::LoadU(quad, source);
      const auto b = hn::LoadU(quad, source + from.stride);
      const auto c = hn::LoadU(quad, source + 2 * from.stride);
      const auto d = hn::LoadU(quad, source + 3 * from.stride);
      const auto ac_low = hn::InterleaveLower(quad, a, c);
      const auto ac_high = hn::InterleaveUpper(quad, a, c);
      const auto bd_low = hn::InterleaveLower(quad, b, d);
      const auto bd_high = hn::InterleaveUpper(quad, b, d);
      float* const target = to.data + j * to.stride + i;
      hn::StoreU(hn::InterleaveLower(quad, ac_low, bd_low), quad, target);
      hn::StoreU(hn::InterleaveUpper(quad, ac_low, bd_low), quad, target + to.stride);
      hn::StoreU(hn::InterleaveLower(quad, ac_high, bd_high), quad, target + 2 * to.stride);
      hn::StoreU(hn::InterleaveUpper(quad, ac_high, bd_high), quad, target + 3 * to.stride);
    }
  }
#endif
  for (std::size_t i = whole_columns == columns ? whole_rows : 0; i < rows; ++i) {
    for (std::size_t j = i < whole_rows ? whole_columns : 0; j < columns; ++j) {
      to.data[j * to.stride + i] = from.data[i * from.stride + j];
    }
  }
}

/// out[i] = Σₖ a[i·row_stride + k·depth_stride] · b[k], where b[k] and out[i] are `vectors` wide.
/// Rows go in groups, so a few more than `rows` may be written.
template <std::size_t vectors>
HWY_INLINE void weigh(const float* a, std::size_t row_stride, std::size_t depth_stride,
                      std::size_t rows, const float* b, std::size_t depth, float* out, bool adds) {
  constexpr std::size_t group = vectors == 1 || (vectors == 2 && has_32_registers) ? 8 : 4;
  static_assert(2 * group <= attention_margin);
  for (std::size_t first = 0; first < rows; first += group) {
    const float* factors[group];
    Vector sums[group][vectors];
    MOTORIC_UNROLLED for (std::size_t r = 0; r < group; ++r) {
      factors[r] = a + std::min(first + r, rows - 1) * row_stride;
      MOTORIC_UNROLLED for (std::size_t v = 0; v < vectors; ++v) {
        sums[r][v] = adds ? load(out + ((first + r) * vectors + v) * lanes) : splat(0);
      }
    }
    for (std::size_t k = 0; k < depth; ++k) {
      MOTORIC_UNROLLED for (std::size_t r = 0; r < group; ++r) {
        const Vector factor = splat(factors[r][k * depth_stride]);
        MOTORIC_UNROLLED for (std::size_t v = 0; v < vectors; ++v) {
          sums[r][v] = hn::MulAdd(factor, load(b + (k * vectors + v) * lanes), sums[r][v]);
        }
      }
    }
    MOTORIC_UNROLLED for (std::size_t i = 0; i < group * vectors; ++i) {
      store(sums[i / vectors][i % vectors], out + (first * vectors + i) * lanes);
    }
  }
}

/// Turns one vector's column of logits into exp(logit − the greatest), and returns their sum. A
/// hidden key's logit is replaced by the lowest float, as in Flax, so a query that sees none
/// attends to all.
HWY_INLINE Vector exponentiate(const QueryBlock& block, std::size_t first_query, Rows logits) {
  const Vector lowest = splat(std::numeric_limits<float>::lowest());
  const std::size_t position = block.causal_position.value_or(block.keys) + first_query;
  const Vector positions = hn::Iota(tag, static_cast<float>(position));
  Vector greatest = lowest;
  for (std::size_t key = 0; key < block.keys; ++key) {
    float* const place = logits.data + key * logits.stride;
    Vector logit = load(place);
    if (block.mask != nullptr && block.mask[key] == 0) {
      store(logit = lowest, place);
    } else if (key > position) {
      store(logit = hn::IfThenElse(splat(static_cast<float>(key)) > positions, lowest, logit),
            place);
    }
    greatest = hn::Max(greatest, logit);
  }
  Vector total = splat(0);
  for (std::size_t key = 0; key < block.keys; ++key) {
    float* const place = logits.data + key * logits.stride;
    const Vector weight = bounded_exp(load(place) - greatest);
    store(weight, place);
    total += weight;
  }
  return total;
}

template <std::size_t vectors>
HWY_FLATTEN void attend(const QueryBlock& block) {
  constexpr std::size_t width = vectors * lanes;
  float* const weights = block.scratch;                                         // [keys, width]
  float* const across = weights + (block.keys + attention_margin / 2) * width;  // qᵀ, and then outᵀ

  transpose(block.q, block.queries, block.key_size, {across, width});
  weigh<vectors>(block.k.data, block.k.stride, 1, block.keys, across, block.key_size, weights,
                 false);
  Vector shares[vectors];
  for (std::size_t v = 0; v < vectors; ++v) {
    shares[v] = splat(1) / exponentiate(block, v * lanes, {weights + v * lanes, width});
  }
  // Long values are taken a few at a time, so that each is read from front to back.
  const std::size_t run = block.value_size > 128 ? 12 : block.keys;
  for (std::size_t key = 0; key < block.keys; key += run) {
    weigh<vectors>(block.v.from(key).data, 1, block.v.stride, block.value_size,
                   weights + key * width, std::min(run, block.keys - key), across, key > 0);
  }
  for (float* row = across; row < across + block.value_size * width; row += width) {
    MOTORIC_UNROLLED for (std::size_t v = 0; v < vectors; ++v) {
      store(load(row + v * lanes) * shares[v], row + v * lanes);
    }
  }
  transpose({across, width}, block.value_size, block.queries, block.out);
}

template <std::size_t... vectors>
constexpr decltype(Isa::attend) attend_table(std::index_sequence<vectors...>) {
  return {attend<vectors + 1>...};
}
