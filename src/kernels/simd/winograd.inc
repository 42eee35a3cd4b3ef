// The transforms of Winograd's F(2×2, 3×3), with the channels across the lanes.

/// Bᵀ·d along one axis, in place on four vectors `step` apart.
HWY_INLINE void transform_line(Vector* d, std::size_t step) {
  const Vector second = d[step];
  const Vector third = d[2 * step];
  d[0] -= third;
  d[step] = second + third;
  d[2 * step] = third - second;
  d[3 * step] = second - d[3 * step];
}

HWY_FLATTEN void winograd_input(const float* const* patch, std::size_t channels, Rows transformed) {
  for_each_vector(channels, [&](std::size_t c, std::size_t n) HWY_ATTR {
    Vector d[16];
    MOTORIC_UNROLLED for (std::size_t i = 0; i < 16; ++i) d[i] = load(patch[i] + c, n);
    MOTORIC_UNROLLED for (std::size_t column = 0; column < 4; ++column)
        transform_line(d + column, 4);
    MOTORIC_UNROLLED for (std::size_t row = 0; row < 4; ++row) transform_line(d + 4 * row, 1);
    MOTORIC_UNROLLED for (std::size_t i = 0; i < 16; ++i)
        store(d[i], transformed.data + i * transformed.stride + c, n);
  });
}

/// Row `which` of Aᵀ·m, for four vectors.
HWY_INLINE Vector combine_line(const Vector* m, std::size_t which) {
  return which == 0 ? m[0] + m[1] + m[2] : m[1] - m[2] - m[3];
}

HWY_FLATTEN void winograd_output(ConstRows sums, std::size_t channels, const float* bias,
                                 const float* const* addends, float* const* pixels) {
  for_each_vector(channels, [&](std::size_t c, std::size_t n) HWY_ATTR {
    Vector lines[2][4];
    MOTORIC_UNROLLED for (std::size_t column = 0; column < 4; ++column) {
      Vector m[4];
      MOTORIC_UNROLLED for (std::size_t row = 0; row < 4; ++row) m[row] =
          load(sums.data + (4 * row + column) * sums.stride + c, n);
      lines[0][column] = combine_line(m, 0);
      lines[1][column] = combine_line(m, 1);
    }
    const Vector start = bias == nullptr ? splat(0) : load(bias + c, n);
    MOTORIC_UNROLLED for (std::size_t i = 0; i < 4; ++i) {
      if (pixels[i] == nullptr) continue;
      const Vector y = start + combine_line(lines[i / 2], i % 2);
      store(addends[i] == nullptr ? y : y + load(addends[i] + c, n), pixels[i] + c, n);
    }
  });
}
