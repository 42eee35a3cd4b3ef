// Reductions along a row.

HWY_FLATTEN float sum(const float* values, std::size_t count) {
  Vector total = splat(0);
  for_each_vector(count,
                  [&](std::size_t i, std::size_t n) HWY_ATTR { total += load(values + i, n); });
  return sum_of_lanes(total);
}

HWY_FLATTEN float max(const float* values, std::size_t count) {
  Vector greatest = splat(values[0]);
  for_each_vector(count, [&](std::size_t i, std::size_t n) HWY_ATTR {
    greatest = hn::IfThenElse(hn::FirstN(tag, n), apply<Op::maximum>(load(values + i, n), greatest),
                              greatest);
  });
  if (!hn::AllFalse(tag, hn::IsNaN(greatest))) return std::numeric_limits<float>::quiet_NaN();
  return hn::GetLane(hn::MaxOfLanes(tag, greatest));
}

HWY_FLATTEN float dot(const float* x, const float* y, std::size_t count) {
  Vector total = splat(0);
  for_each_vector(count, [&](std::size_t i, std::size_t n) HWY_ATTR {
    total = hn::MulAdd(load(x + i, n), load(y + i, n), total);
  });
  return sum_of_lanes(total);
}

/// Kahan's sum of groups of rows. A batch norm adds millions, and a plain sum would drift.
HWY_FLATTEN void sum_rows(ConstRows x, std::size_t rows, std::size_t columns, float* out) {
  constexpr std::size_t group = 8;
  constexpr std::size_t strip = 1024;
  std::fill_n(out, columns, 0.0F);
  for (std::size_t left = 0; left < columns; left += strip) {
    const std::size_t count = std::min(strip, columns - left);
    HWY_ALIGN float lost[strip];
    std::fill_n(lost, count, 0.0F);
    for (std::size_t first = 0; first < rows; first += group) {
      const std::size_t end = std::min(rows, first + group);
      for_each_vector(count, [&](std::size_t i, std::size_t n) HWY_ATTR {
        Vector part = load(lost + i, n);
        for (std::size_t row = first; row < end; ++row)
          part += load(x.data + row * x.stride + left + i, n);
        const Vector before = load(out + left + i, n);
        const Vector after = before + part;
        store(after, out + left + i, n);
        store(hn::IfThenElseZero(hn::IsFinite(after), part - (after - before)), lost + i, n);
      });
    }
  }
}

/// Takes `rows` rows side by side, so that one's sums and square root hide the wait for another's.
template <std::size_t rows>
HWY_INLINE void normalise(ConstRows x, std::size_t columns, const float* scale, const float* bias,
                          float epsilon, Rows out) {
  const auto count = static_cast<float>(columns);
  Vector means[rows];
  Vector factors[rows];
  MOTORIC_UNROLLED for (std::size_t r = 0; r < rows; ++r) means[r] = factors[r] = splat(0);
  for_each_vector(columns, [&](std::size_t i, std::size_t n) HWY_ATTR {
    MOTORIC_UNROLLED for (std::size_t r = 0; r < rows; ++r) means[r] +=
        load(x.data + r * x.stride + i, n);
  });
  MOTORIC_UNROLLED for (Vector& mean : means) mean = splat(sum_of_lanes(mean) / count);

  for_each_vector(columns, [&](std::size_t i, std::size_t n) HWY_ATTR {
    MOTORIC_UNROLLED for (std::size_t r = 0; r < rows; ++r) {
      prefetch(out.data, r * out.stride + i);
      Vector centred = load(x.data + r * x.stride + i, n) - means[r];
      if (n < lanes) centred = hn::IfThenElseZero(hn::FirstN(tag, n), centred);
      factors[r] = hn::MulAdd(centred, centred, factors[r]);
    }
  });
  MOTORIC_UNROLLED for (Vector& factor : factors) {
    const float variance = sum_of_lanes(factor) / count;
    // A variance that overflowed must give NaN, and not a plausible row of biases.
    factor = splat((1 + 0 * variance) / std::sqrt(variance + epsilon));
  }

  for_each_vector(columns, [&](std::size_t i, std::size_t n) HWY_ATTR {
    const Vector scales = load(scale + i, n);
    const Vector biases = load(bias + i, n);
    MOTORIC_UNROLLED for (std::size_t r = 0; r < rows; ++r) {
      prefetch(x.data, (rows + r) * x.stride + i);
      const Vector normed = (load(x.data + r * x.stride + i, n) - means[r]) * factors[r];
      store(hn::MulAdd(normed, scales, biases), out.data + r * out.stride + i, n);
    }
  });
}

HWY_FLATTEN void layer_norm(ConstRows x, std::size_t rows, std::size_t columns, const float* scale,
                            const float* bias, float epsilon, Rows out) {
  constexpr std::size_t group = 4;
  std::size_t row = 0;
  for (; row + group <= rows; row += group)
    normalise<group>(x.from(row), columns, scale, bias, epsilon, out.from(row));
  for (; row < rows; ++row) normalise<1>(x.from(row), columns, scale, bias, epsilon, out.from(row));
}

// With n = (x − mean)·r, r = 1 / √(variance + epsilon) and g = dy ⊙ scale:
//   dx = r·(g − mean(g) − n·mean(g ⊙ n)),   dscale = Σ dy ⊙ n,   dbias = Σ dy
HWY_FLATTEN void layer_norm_gradient(ConstRows xs, ConstRows dys, std::size_t rows,
                                     std::size_t columns, const float* scale, float epsilon,
                                     Rows dxs, float* dscale, float* dbias) {
  const auto count = static_cast<float>(columns);
  for (std::size_t row = 0; row < rows; ++row) {
    const float* const x = xs.from(row).data;
    const float* const dy = dys.from(row).data;
    float* const dx = dxs.from(row).data;

    const Vector mean = splat(sum(x, columns) / count);
    Vector squares = splat(0);
    Vector gs = splat(0);
    Vector products = splat(0);
    for_each_vector(columns, [&](std::size_t i, std::size_t n) HWY_ATTR {
      prefetch(x, xs.stride + i);
      Vector centred = load(x + i, n) - mean;
      if (n < lanes) centred = hn::IfThenElseZero(hn::FirstN(tag, n), centred);
      const Vector g = load(dy + i, n) * load(scale + i, n);
      squares = hn::MulAdd(centred, centred, squares);
      products = hn::MulAdd(g, centred, products);
      gs += g;
    });
    const Vector r = splat(1 / std::sqrt(sum_of_lanes(squares) / count + epsilon));
    const Vector mean_g = splat(sum_of_lanes(gs) / count);
    const Vector mean_gn = splat(sum_of_lanes(products) / count) * r;

    for_each_vector(columns, [&](std::size_t i, std::size_t n) HWY_ATTR {
      const Vector normed = (load(x + i, n) - mean) * r;
      const Vector d = load(dy + i, n);
      prefetch(dy, dys.stride + i);
      prefetch(dx, dxs.stride + i);
      store(r * hn::NegMulAdd(normed, mean_gn, hn::MulSub(d, load(scale + i, n), mean_g)), dx + i,
            n);
      store(hn::MulAdd(d, normed, load(dscale + i, n)), dscale + i, n);
      store(d + load(dbias + i, n), dbias + i, n);
    });
  }
}

HWY_FLATTEN void maximum_over(ConstRows pixels, std::size_t rows, std::size_t columns,
                              std::size_t channels, float* out) {
  for_each_vector(channels, [&](std::size_t i, std::size_t n) HWY_ATTR {
    Vector greatest = load(pixels.data + i, n);
    for (std::size_t row = 0; row < rows; ++row) {
      for (std::size_t column = 0; column < columns; ++column) {
        const Vector pixel = load(pixels.data + row * pixels.stride + column * channels + i, n);
        greatest = apply<Op::maximum>(pixel, greatest);
      }
    }
    store(greatest, out + i, n);
  });
}

HWY_FLATTEN void maximum_gradient(ConstRows pixels, std::size_t rows, std::size_t columns,
                                  std::size_t channels, const float* greatest, const float* dy,
                                  float* dx) {
  for_each_vector(channels, [&](std::size_t i, std::size_t n) HWY_ATTR {
    const Vector sought = load(greatest + i, n);
    Vector unplaced = load(dy + i, n);
    for (std::size_t row = 0; row < rows; ++row) {
      for (std::size_t column = 0; column < columns; ++column) {
        const std::size_t at = row * pixels.stride + column * channels + i;
        const auto is_less = load(pixels.data + at, n) < sought;
        store(load(dx + at, n) + hn::IfThenZeroElse(is_less, unplaced), dx + at, n);
        unplaced = hn::IfThenElseZero(is_less, unplaced);
      }
    }
  });
}

/// Meanwhile it fetches as many rows again, which the next call is likely to take.
HWY_FLATTEN void copy_padded(ConstRows from, std::size_t rows, std::size_t columns, Rows to) {
  for (std::size_t row = 0; row < rows; ++row) {
    for_each_vector(columns, [&](std::size_t i, std::size_t n) HWY_ATTR {
      prefetch(from.data, (row + rows) * from.stride + i);
      prefetch(to.data, (row + rows) * to.stride + i);
      store(load(from.data + row * from.stride + i, n), to.data + row * to.stride + i);
    });
  }
}
