// Attention with a head in each lane, for many short sequences. No lane then idles for want of
// queries, and hidden keys cost nothing. The arrays are [keys, size] vectors, and for a block of a
// few queries [size, queries] and [keys, queries] vectors, as in attention.inc; so each sum takes
// the same terms in the same order, and the two give the same bits.

/// Where each lane's head has its rows.
template <class Float>
struct Abreast {
  Float* heads[lanes];
  std::size_t token_stride;
};

/// The heads from `first` on, counted through the groups. Spare lanes repeat the last of all.
template <class Float>
Abreast<Float> line_up(const AttentionProblem& problem, std::size_t first, Float* data,
                       const Heads& layout) {
  Abreast<Float> found{.token_stride = layout.token_stride};
  std::size_t group = first / problem.heads;
  std::size_t head = first % problem.heads;
  for (Float*& place : found.heads) {
    place = data + group * layout.group_stride + head * layout.head_stride;
    if (head + 1 < problem.heads) {
      ++head;
    } else if (group + 1 < problem.groups) {
      ++group;
      head = 0;
    }
  }
  return found;
}

Abreast<const float> line_up(const AttentionProblem& problem, std::size_t first, const Heads& x) {
  return line_up(problem, first, x.data, x);
}

/// Of a dense result [groups, tokens, heads, size].
Abreast<float> line_up(const AttentionProblem& problem, std::size_t first, float* data,
                       std::size_t tokens, std::size_t size) {
  const std::size_t row = problem.heads * size;
  return line_up(problem, first, data, {data, tokens * row, row, size});
}

/// Vectors [tokens, size], with these distances in floats.
struct Turned {
  float* data;
  std::size_t token_stride;
  std::size_t element_stride;
};

#if HWY_TARGET == HWY_SCALAR
void turn_in(const Abreast<const float>& from, Range tokens, std::size_t size, Turned to) {
  for (std::size_t i = 0; i < tokens.size * size; ++i) {
    to.data[i / size * to.token_stride + i % size * to.element_stride] =
        from.heads[0][(tokens.begin + i / size) * from.token_stride + i % size];
  }
}

void turn_out(Turned from, Range tokens, std::size_t size, const Abreast<float>& to) {
  for (std::size_t i = 0; i < tokens.size * size; ++i) {
    to.heads[0][(tokens.begin + i / size) * to.token_stride + i % size] =
        from.data[i / size * from.token_stride + i % size * from.element_stride];
  }
}
#else
// Rows are turned half a vector at a time, and the last half may overlap the one before it.
constexpr hn::Half<hn::ScalableTag<float> > half_tag;
constexpr std::size_t half = lanes / 2;

HWY_NOINLINE HWY_FLATTEN void turn_in(const Abreast<const float>& from, Range tokens,
                                      std::size_t size, Turned to) {
  for (std::size_t token = 0; token < tokens.size; ++token) {
    for (std::size_t next = 0; next < size; next += half) {
      const std::size_t first = std::min(next, size - half);
      const std::size_t at = (tokens.begin + token) * from.token_stride + first;
      Vector block[half];
      MOTORIC_UNROLLED for (std::size_t i = 0; i < half; ++i) {
        block[i] = hn::Combine(tag, hn::LoadU(half_tag, from.heads[2 * i + 1] + at),
                               hn::LoadU(half_tag, from.heads[2 * i] + at));
      }
      transpose_block<half>(block);
      MOTORIC_UNROLLED for (std::size_t i = 0; i < half; ++i)
          store(block[i], to.data + token * to.token_stride + (first + i) * to.element_stride);
    }
  }
}

HWY_NOINLINE HWY_FLATTEN void turn_out(Turned from, Range tokens, std::size_t size,
                                       const Abreast<float>& to) {
  for (std::size_t token = 0; token < tokens.size; ++token) {
    for (std::size_t next = 0; next < size; next += half) {
      const std::size_t first = std::min(next, size - half);
      const std::size_t at = (tokens.begin + token) * to.token_stride + first;
      Vector block[half];
      MOTORIC_UNROLLED for (std::size_t i = 0; i < half; ++i) block[i] =
          load(from.data + token * from.token_stride + (first + i) * from.element_stride);
      transpose_block<lanes>(block);
      MOTORIC_UNROLLED for (std::size_t i = 0; i < half; ++i) {
        hn::StoreU(hn::LowerHalf(half_tag, block[i]), half_tag, to.heads[2 * i] + at);
        hn::StoreU(hn::UpperHalf(half_tag, block[i]), half_tag, to.heads[2 * i + 1] + at);
      }
    }
  }
}
#endif

/// A vector's worth of heads, with their keys and values turned.
struct HeadsAbreast {
  HeadsAbreast(const AttentionProblem& its_problem, std::size_t first, float* scratch)
      : problem(its_problem),
        q(line_up(problem, first, problem.q)),
        k{scratch, problem.key_size * lanes, lanes},
        v{k.data + problem.keys * k.token_stride, problem.value_size * lanes, lanes},
        spare(v.data + problem.keys * v.token_stride) {
    turn_in(line_up(problem, first, problem.k), {0, problem.keys}, problem.key_size, k);
    turn_in(line_up(problem, first, problem.v), {0, problem.keys}, problem.value_size, v);
  }

  /// The keys that any of these queries sees.
  std::size_t keys_of(Range queries) const {
    return std::min(problem.keys, problem.causal_position.value_or(problem.keys) + queries.end());
  }

  const AttentionProblem& problem;
  Abreast<const float> q;
  Turned k;
  Turned v;
  float* spare;
};

template <std::size_t queries>
HWY_NOINLINE void weigh_abreast(const Weighing job, std::size_t rows, float* out) {
  weigh<queries, weighed_rows<queries>, true>(job, 0, rows, out);
}

/// Turns a block's queries into `across`, and gives their logits.
template <std::size_t queries>
HWY_INLINE void find_logits(const HeadsAbreast& heads, Range block, float* across, float* logits) {
  const AttentionProblem& problem = heads.problem;
  const std::size_t keys = heads.keys_of(block);
  turn_in(heads.q, block, problem.key_size, {across, lanes, queries * lanes});
  weigh_abreast<queries>(
      {heads.k.data, heads.k.token_stride, lanes, across, problem.key_size, false}, keys, logits);
  for (std::size_t i = 0; i < queries; ++i) {
    for (std::size_t key = heads.keys_of({block.begin + i, 1}); key < keys; ++key)
      store(splat(hidden_logit), logits + (key * queries + i) * lanes);
  }
}

template <std::size_t queries>
HWY_INLINE void drop_out_abreast(ConstRows factors, std::size_t keys, float* weights) {
  for (std::size_t key = 0; factors.data != nullptr && key < keys; ++key) {
    MOTORIC_UNROLLED for (std::size_t i = 0; i < queries; ++i) {
      float* const place = weights + (key * queries + i) * lanes;
      store(load(place) * splat(factors.data[key * factors.stride + i]), place);
    }
  }
}

template <std::size_t queries>
void attend_block(const HeadsAbreast& heads, Range block, const Abreast<float>& out) {
  constexpr std::size_t width = queries * lanes;
  const AttentionProblem& problem = heads.problem;
  const std::size_t keys = heads.keys_of(block);
  float* const weights = heads.spare;            // [keys, width]
  float* const across = weights + keys * width;  // qᵀ, and then outᵀ

  find_logits<queries>(heads, block, across, weights);
  Vector shares[queries];
  exponentiate(weights, keys, shares);
  drop_out_abreast<queries>(problem.dropout.from(0, block.begin), keys, weights);
  weigh_abreast<queries>({heads.v.data, lanes, heads.v.token_stride, weights, keys, false},
                         problem.value_size, across);
  scale_columns(across, problem.value_size, shares);
  turn_out({across, lanes, width}, block, problem.value_size, out);
}

/// sums[key][d] += Σᵢ weights[key][i]·across[d][i], for d from `first` on: `group` at a time, and
/// then fewer.
template <std::size_t queries, std::size_t group = 4>
HWY_NOINLINE void add_to_keys(const float* weights, std::size_t keys, const float* across,
                              std::size_t first, std::size_t size, float* sums) {
  for (; first + group <= size; first += group) {
    Vector factors[group][queries];
    MOTORIC_UNROLLED for (std::size_t i = 0; i < group * queries; ++i)
        factors[i / queries][i % queries] = load(across + (first * queries + i) * lanes);
    for (std::size_t key = 0; key < keys; ++key) {
      Vector row[queries];
      MOTORIC_UNROLLED for (std::size_t i = 0; i < queries; ++i) row[i] =
          load(weights + (key * queries + i) * lanes);
      MOTORIC_UNROLLED for (std::size_t d = 0; d < group; ++d) {
        float* const place = sums + (key * size + first + d) * lanes;
        Vector sum = load(place);
        MOTORIC_UNROLLED for (std::size_t i = 0; i < queries; ++i) sum =
            hn::MulAdd(row[i], factors[d][i], sum);
        store(sum, place);
      }
    }
  }
  if constexpr (group > 1) {
    if (first < size) add_to_keys<queries, 1>(weights, keys, across, first, size, sums);
  }
}

struct CotangentsAbreast {
  Abreast<const float> dout;
  Abreast<float> dq;
  Turned dk;
  Turned dv;
  float* spare;
};

template <std::size_t queries>
void pull_block(const HeadsAbreast& heads, Range block, const CotangentsAbreast& cotangents) {
  constexpr std::size_t width = queries * lanes;
  const AttentionProblem& problem = heads.problem;
  const ConstRows dropout = problem.dropout.from(0, block.begin);
  const std::size_t keys = heads.keys_of(block);
  float* const weights = cotangents.spare;                // [keys, width]
  float* const slopes = weights + keys * width;           // likewise
  float* const across = slopes + keys * width;            // qᵀ, and then dqᵀ
  float* const dout = across + problem.key_size * width;  // turned likewise

  find_logits<queries>(heads, block, across, weights);
  turn_in(cotangents.dout, block, problem.value_size, {dout, lanes, width});
  weigh_abreast<queries>(
      {heads.v.data, heads.v.token_stride, lanes, dout, problem.value_size, false}, keys, slopes);
  drop_out_abreast<queries>(dropout, keys, slopes);
  pull_softmax<queries>(weights, slopes, keys);
  drop_out_abreast<queries>(dropout, keys, weights);

  add_to_keys<queries>(weights, keys, dout, 0, problem.value_size, cotangents.dv.data);
  add_to_keys<queries>(slopes, keys, across, 0, problem.key_size, cotangents.dk.data);
  weigh_abreast<queries>({heads.k.data, lanes, heads.k.token_stride, slopes, keys, false},
                         problem.key_size, across);
  turn_out({across, lanes, width}, block, problem.key_size, cotangents.dq);
}

template <std::size_t... queries>
constexpr auto block_tables(std::index_sequence<queries...>) {
  return std::pair(std::array{attend_block<queries + 1>...},
                   std::array{pull_block<queries + 1>...});
}
constexpr auto block_kernels = block_tables(std::make_index_sequence<panel_vectors>());

void attend_abreast(const AttentionProblem& problem, std::size_t first, float* scratch) {
  const HeadsAbreast heads(problem, first, scratch);
  const Abreast<float> out =
      line_up(problem, first, problem.out, problem.queries, problem.value_size);
  const Split blocks = Split::into_runs_of(panel_vectors, problem.queries);
  for (std::size_t i = 0; i < blocks.count(); ++i)
    block_kernels.first[blocks[i].size - 1](heads, blocks[i], out);
}

void attend_abreast_gradient(const AttentionProblem& problem, const AttentionCotangents& given,
                             std::size_t first, float* scratch) {
  const HeadsAbreast heads(problem, first, scratch);
  const std::ptrdiff_t turned_size = heads.spare - scratch;
  const CotangentsAbreast cotangents{
      .dout = line_up(problem, first, given.dout),
      .dq = line_up(problem, first, given.dq, problem.queries, problem.key_size),
      .dk = {heads.k.data + turned_size, heads.k.token_stride, lanes},
      .dv = {heads.v.data + turned_size, heads.v.token_stride, lanes},
      .spare = heads.spare + turned_size};
  std::fill(heads.spare, cotangents.spare, 0.0F);

  const Split blocks = Split::into_runs_of(panel_vectors, problem.queries);
  for (std::size_t i = 0; i < blocks.count(); ++i)
    block_kernels.second[blocks[i].size - 1](heads, blocks[i], cotangents);
  turn_out(cotangents.dk, {0, problem.keys}, problem.key_size,
           line_up(problem, first, given.dk, problem.keys, problem.key_size));
  turn_out(cotangents.dv, {0, problem.keys}, problem.value_size,
           line_up(problem, first, given.dv, problem.keys, problem.value_size));
}
