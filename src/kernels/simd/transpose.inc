// to[j][i] = from[i][j], a square at a time in registers.

/// Transposes the matrix of so many columns that the vectors hold. Parting the even elements from
/// the odd ones rotates the bits of each element's index by one place, so doing it log₂(columns)
/// times exchanges the row's bits with the column's.
template <std::size_t columns, std::size_t count>
HWY_INLINE void transpose_block([[maybe_unused]] Vector (&block)[count]) {
#if HWY_TARGET != HWY_SCALAR
  MOTORIC_UNROLLED for (std::size_t turn = 1; turn < columns; turn *= 2) {
    Vector parted[count];
    MOTORIC_UNROLLED for (std::size_t i = 0; i < count / 2; ++i) {
      parted[i] = hn::ConcatEven(tag, block[2 * i + 1], block[2 * i]);
      parted[i + count / 2] = hn::ConcatOdd(tag, block[2 * i + 1], block[2 * i]);
    }
    MOTORIC_UNROLLED for (std::size_t i = 0; i < count; ++i) block[i] = parted[i];
  }
#endif
}

HWY_FLATTEN void transpose(ConstRows from, std::size_t rows, std::size_t columns, Rows to) {
  // No processor foresees these strides, so the lines of a later square are asked for.
  constexpr std::size_t squares_ahead = 4;
  const std::size_t across = std::max<std::size_t>(1, divide_up(columns, lanes));
  std::size_t later_row = squares_ahead / across * lanes;
  std::size_t later_column = squares_ahead % across * lanes;

  for_each_vector(rows, [&](std::size_t row, std::size_t height) HWY_ATTR {
    for_each_vector(columns, [&](std::size_t column, std::size_t width) HWY_ATTR {
      for (std::size_t i = 0; i < lanes && later_row < rows; ++i) {
        prefetch(from.data, (later_row + i) * from.stride + later_column);
        prefetch(to.data, (later_column + i) * to.stride + later_row);
      }
      if ((later_column += lanes) >= columns) {
        later_column = 0;
        later_row += lanes;
      }

      Vector square[lanes];
      MOTORIC_UNROLLED for (std::size_t i = 0; i < lanes; ++i) {
        square[i] =
            i < height ? load(from.data + (row + i) * from.stride + column, width) : splat(0);
      }
      transpose_block<lanes>(square);
      MOTORIC_UNROLLED for (std::size_t i = 0; i < lanes; ++i) {
        if (i < width) store(square[i], to.data + (column + i) * to.stride + row, height);
      }
    });
  });
}

/// The same in squares of four, for matrices narrower than a vector.
HWY_INLINE void transpose_narrow(ConstRows from, std::size_t rows, std::size_t columns, Rows to) {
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
