// Attention with the queries across the lanes. The softmax then runs down the vectors and never
// across one, heads of any size fill the registers, and keys and values are read where they lie.

/// The factors a[i·row_stride + k·depth_stride], which weigh `depth` rows b[k] of a few vectors
/// each.
struct Weighing {
  const float* a;
  std::size_t row_stride;
  std::size_t depth_stride;
  const float* b;
  std::size_t depth;
  bool adds;  ///< to what `out` holds
};

/// out[i] = Σₖ a[i][k]·b[k] for `rows` rows from `first` on: `group` at a time, and then fewer.
/// If the heads are `abreast`, each factor is a vector too.
template <std::size_t vectors, std::size_t group, bool abreast = false>
HWY_INLINE void weigh(const Weighing& job, std::size_t first, std::size_t rows, float* out) {
  for (; first + group <= rows; first += group) {
    Vector sums[group][vectors];
    float* const place = out + first * vectors * lanes;
    MOTORIC_UNROLLED for (std::size_t i = 0; i < group * vectors; ++i) {
      sums[i / vectors][i % vectors] = job.adds ? load(place + i * lanes) : splat(0);
    }
    const float* a = job.a + first * job.row_stride;
    const float* b = job.b;
    for (std::size_t k = 0; k < job.depth; ++k, a += job.depth_stride, b += vectors * lanes) {
      MOTORIC_UNROLLED for (std::size_t i = 0; i < group * vectors; ++i) {
        Vector& sum = sums[i / vectors][i % vectors];
        const float* const factor = a + i / vectors * job.row_stride;
        sum =
            hn::MulAdd(abreast ? load(factor) : splat(*factor), load(b + i % vectors * lanes), sum);
      }
    }
    MOTORIC_UNROLLED for (std::size_t i = 0; i < group * vectors; ++i) {
      store(sums[i / vectors][i % vectors], place + i * lanes);
    }
  }
  if constexpr (group > 1) weigh<vectors, group / 2, abreast>(job, first, rows, out);
}

/// The rows that `weigh` takes at a time.
template <std::size_t vectors>
constexpr std::size_t weighed_rows = vectors == 1 || (vectors == 2 && has_32_registers) ? 8 : 4;

/// The logit of a hidden key, as in Flax, so that a query that sees no key attends to all.
constexpr float hidden_logit = std::numeric_limits<float>::lowest();

/// Replaces what `logits` [keys, queries] holds for hidden keys.
template <std::size_t vectors>
HWY_INLINE void hide_keys(const QueryBlock& block, float* logits, float replacement) {
  const Vector hidden = splat(replacement);
  for (std::size_t key = 0; block.mask != nullptr && key < block.keys; ++key) {
    for (std::size_t v = 0; block.mask[key] == 0 && v < vectors; ++v)
      store(hidden, logits + (key * vectors + v) * lanes);
  }
  for (std::size_t v = 0; block.causal_position && v < vectors; ++v) {
    const std::size_t position = *block.causal_position + v * lanes;
    for (std::size_t key = position + 1; key < block.keys; ++key) {
      float* const place = logits + (key * vectors + v) * lanes;
      store(hn::IfThenElse(hn::FirstN(tag, std::min(key - position, lanes)), hidden, load(place)),
            place);
    }
  }
}

/// Turns each logit into exp(logit − its query's greatest), and gives one over each query's sum.
template <std::size_t vectors>
HWY_INLINE void exponentiate(float* logits, std::size_t keys, Vector (&shares)[vectors]) {
  float* const end = logits + keys * vectors * lanes;
  Vector greatest[vectors];
  MOTORIC_UNROLLED for (std::size_t v = 0; v < vectors; ++v) {
    greatest[v] = load(logits + v * lanes);
    shares[v] = splat(0);
  }
  for (const float* row = logits; row < end; row += vectors * lanes) {
    MOTORIC_UNROLLED for (std::size_t v = 0; v < vectors; ++v) greatest[v] =
        hn::Max(greatest[v], load(row + v * lanes));
  }
  for (float* row = logits; row < end; row += vectors * lanes) {
    MOTORIC_UNROLLED for (std::size_t v = 0; v < vectors; ++v) {
      const Vector weight = exp2((load(row + v * lanes) - greatest[v]) * splat(log2_e));
      store(weight, row + v * lanes);
      shares[v] += weight;
    }
  }
  MOTORIC_UNROLLED for (Vector& share : shares) share = splat(1) / share;
}

template <std::size_t vectors>
HWY_INLINE void scale_columns(float* matrix, std::size_t rows, const Vector (&factors)[vectors]) {
  for (float* row = matrix; row < matrix + rows * vectors * lanes; row += vectors * lanes) {
    MOTORIC_UNROLLED for (std::size_t v = 0; v < vectors; ++v) {
      store(load(row + v * lanes) * factors[v], row + v * lanes);
    }
  }
}

/// Multiplies `weights` [keys, width] by dropout's factors.
HWY_NOINLINE void drop_out(const QueryBlock& block, float* weights, std::size_t width) {
  for (std::size_t key = 0; key < block.keys; ++key) {
    const float* const factors = block.dropout.from(key).data;
    float* const row = weights + key * width;
    for_each_vector(block.queries, [&](std::size_t i, std::size_t n) HWY_ATTR {
      store(load(row + i) * load(factors + i, n), row + i);
    });
  }
}

/// The next run of keys that need any work. A hidden key needs none if every query sees some other.
inline Range next_keys(const QueryBlock& block, bool skips_hidden, std::size_t first) {
  if (!skips_hidden) return {first, block.keys - first};
  while (first < block.keys && block.mask[first] == 0) ++first;
  std::size_t end = first;
  while (end < block.keys && block.mask[end] != 0) ++end;
  return {first, end - first};
}

template <std::size_t vectors>
HWY_FLATTEN void attend(const QueryBlock& block) {
  constexpr std::size_t width = vectors * lanes;
  constexpr std::size_t group = weighed_rows<vectors>;
  float* const weights = block.scratch;                // [keys, width]
  float* const across = weights + block.keys * width;  // qᵀ, and then outᵀ

  transpose_narrow(block.q, block.queries, block.key_size, {across, width});
  const bool skips =
      block.mask != nullptr && !block.causal_position && next_keys(block, true, 0).size > 0;
  const Range first = next_keys(block, skips, 0);
  for (Range keys = first; keys.size > 0; keys = next_keys(block, skips, keys.end())) {
    weigh<vectors, group>({block.k.data, block.k.stride, 1, across, block.key_size, false},
                          keys.begin, keys.end(), weights);
  }
  hide_keys<vectors>(block, weights, hidden_logit);
  Vector shares[vectors];
  exponentiate(weights, block.keys, shares);
  if (block.dropout.data != nullptr) drop_out(block, weights, width);

  // Long values are taken a few at a time, so that each is read from front to back.
  const std::size_t run = block.value_size > 128 ? 12 : block.keys;
  for (Range keys = first; keys.size > 0; keys = next_keys(block, skips, keys.end())) {
    for (std::size_t key = keys.begin; key < keys.end(); key += run) {
      weigh<vectors, group>({block.v.from(key).data, 1, block.v.stride, weights + key * width,
                             std::min(run, keys.end() - key), key > first.begin},
                            0, block.value_size, across);
    }
  }
  scale_columns(across, block.value_size, shares);
  transpose_narrow({across, width}, block.value_size, block.queries, block.out);
}

template <std::size_t... vectors>
constexpr decltype(Isa::attend) attend_table(std::index_sequence<vectors...>) {
  return {attend<vectors + 1>...};
}
