// Reductions along a row.

HWY_FLATTEN float sum(const float* values, std::size_t count) {
  Vector total = splat(0);
  for_each_vector(count,
                  [&](std::size_t i, std::size_t n) HWY_ATTR { total += load(values + i, n); });
  return sum_of_lanes(total);
}

HWY_FLATTEN void layer_norm(ConstRows x, std::size_t rows, std::size_t columns, const float* scale,
                            const float* bias, float epsilon, Rows out) {
  const auto count = static_cast<float>(columns);
  for (std::size_t row = 0; row < rows; ++row) {
    const float* const values = x.data + row * x.stride;
    const Vector mean = splat(sum(values, columns) / count);

    Vector squares = splat(0);
    for_each_vector(columns, [&](std::size_t i, std::size_t n) HWY_ATTR {
      Vector centred = load(values + i, n) - mean;
      if (n < lanes) centred = hn::IfThenElseZero(hn::FirstN(tag, n), centred);
      squares = hn::MulAdd(centred, centred, squares);
    });
    const Vector variance = splat(sum_of_lanes(squares) / count);
    // A variance that overflowed must give NaN, and not a plausible row of biases.
    const Vector factor =
        hn::MulAdd(variance, splat(0), splat(1)) / hn::Sqrt(variance + splat(epsilon));

    float* const result = out.data + row * out.stride;
    for_each_vector(columns, [&](std::size_t i, std::size_t n) HWY_ATTR {
      const Vector normed = (load(values + i, n) - mean) * factor;
      store(hn::MulAdd(normed, load(scale + i, n), load(bias + i, n)), result + i, n);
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
