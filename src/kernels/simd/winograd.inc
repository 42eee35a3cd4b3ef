// The transforms of Winograd's F(m×m, 3×3) for m = 2 and 4, with the channels across the lanes.
// They evaluate at 0, ±1 and ∞, and for 4 at ±2 too.

/// Bᵀ·d along one axis, in place on m + 2 vectors `step` apart.
template <std::size_t m>
HWY_INLINE void transform_line(Vector* line, std::size_t step) {
  Vector d[m + 2];
  MOTORIC_UNROLLED for (std::size_t i = 0; i < m + 2; ++i) d[i] = line[i * step];
  if constexpr (m == 2) {
    line[0] = d[0] - d[2];
    line[step] = d[1] + d[2];
    line[2 * step] = d[2] - d[1];
    line[3 * step] = d[1] - d[3];
  } else {
    const Vector even = hn::NegMulAdd(splat(4), d[2], d[4]);
    const Vector odd = hn::NegMulAdd(splat(4), d[1], d[3]);
    const Vector near_even = d[4] - d[2];
    const Vector near_odd = d[3] - d[1];
    line[0] = hn::MulAdd(splat(4), d[0] - d[2], near_even);
    line[step] = even + odd;
    line[2 * step] = even - odd;
    line[3 * step] = hn::MulAdd(splat(2), near_odd, near_even);
    line[4 * step] = hn::NegMulAdd(splat(2), near_odd, near_even);
    line[5 * step] = hn::NegMulAdd(splat(4), near_odd, d[5] - d[3]);
  }
}

template <std::size_t m, std::size_t rows>
HWY_FLATTEN void winograd_input(const float* const* patch, std::size_t channels, Rows transformed) {
  constexpr std::size_t side = m + 2;
  constexpr std::size_t lines = rows == 1 ? 1 : side;
  for_each_vector(channels, [&](std::size_t c, std::size_t n) HWY_ATTR {
    Vector d[lines * side];
    MOTORIC_UNROLLED for (std::size_t column = 0; column < side; ++column) {
      MOTORIC_UNROLLED for (std::size_t i = column; i < lines * side; i += side) d[i] =
          load(patch[i] + c, n);
      if constexpr (rows > 1) transform_line<m>(d + column, side);
    }
    MOTORIC_UNROLLED for (std::size_t first = 0; first < lines * side; first += side) {
      transform_line<m>(d + first, 1);
      MOTORIC_UNROLLED for (std::size_t i = first; i < first + side; ++i)
          store(d[i], transformed.data + i * transformed.stride + c, n);
    }
  });
}

/// Aᵀ·s, from m + 2 vectors to m that are `step` apart.
template <std::size_t m>
HWY_INLINE void combine_line(const Vector* s, Vector* y, std::size_t step) {
  const Vector even = s[1] + s[2];
  const Vector odd = s[1] - s[2];
  if constexpr (m == 2) {
    y[0] = s[0] + even;
    y[step] = odd - s[3];
  } else {
    const Vector far_even = s[3] + s[4];
    const Vector far_odd = s[3] - s[4];
    y[0] = s[0] + even + far_even;
    y[step] = hn::MulAdd(splat(2), far_odd, odd);
    y[2 * step] = hn::MulAdd(splat(4), far_even, even);
    y[3 * step] = hn::MulAdd(splat(8), far_odd, odd + s[5]);
  }
}

template <std::size_t m, std::size_t rows>
HWY_FLATTEN void winograd_output(ConstRows sums, std::size_t channels, const float* bias,
                                 const float* const* addends, float* const* pixels) {
  constexpr std::size_t side = m + 2;
  constexpr std::size_t lines = rows == 1 ? 1 : side;
  for_each_vector(channels, [&](std::size_t c, std::size_t n) HWY_ATTR {
    Vector combined[rows * side];
    MOTORIC_UNROLLED for (std::size_t column = 0; column < side; ++column) {
      Vector s[lines];
      MOTORIC_UNROLLED for (std::size_t row = 0; row < lines; ++row) s[row] =
          load(sums.data + (side * row + column) * sums.stride + c, n);
      if constexpr (rows > 1) combine_line<m>(s, combined + column, side);
      if constexpr (rows == 1) combined[column] = s[0];
    }
    const Vector start = bias == nullptr ? splat(0) : load(bias + c, n);
    MOTORIC_UNROLLED for (std::size_t row = 0; row < rows; ++row) {
      Vector line[m];
      combine_line<m>(combined + row * side, line, 1);
      MOTORIC_UNROLLED for (std::size_t i = row * m; i < (row + 1) * m; ++i) {
        if (pixels[i] == nullptr) continue;
        const Vector y = start + line[i % m];
        store(addends[i] == nullptr ? y : y + load(addends[i] + c, n), pixels[i] + c, n);
      }
    }
  });
}

/// For tiles of so many rows: m, or a signal's 1.
template <std::size_t m, std::size_t rows>
constexpr WinogradTransforms winograd_transforms{winograd_input<m, rows>, winograd_output<m, rows>};
