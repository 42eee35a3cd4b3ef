// Functions of vectors, good to a few units in the last place. All give NaN for NaN.

// x86's maximum and minimum give their second operand if either is NaN; the others' drop the NaN.
constexpr bool extremes_keep_nan = HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3;

HWY_INLINE Vector at_least(Vector x, float low) {
  if constexpr (extremes_keep_nan) return hn::Max(splat(low), x);
  return hn::IfThenElse(x < splat(low), splat(low), x);
}

HWY_INLINE Vector at_most(Vector x, float high) {
  if constexpr (extremes_keep_nan) return hn::Min(splat(high), x);
  return hn::IfThenElse(x > splat(high), splat(high), x);
}

/// For functions that only embeddings and losses use, on a few numbers. The C library's sine stays
/// exact at the huge angles that those reach.
HWY_INLINE Vector by_lane(Vector x, float (*function)(float)) {
  float values[lanes];
  store(x, values);
  for (float& value : values) value = function(value);
  return load(values);
}

HWY_INLINE Vector by_lane(Vector x, Vector y, float (*function)(float, float)) {
  float firsts[lanes];
  float seconds[lanes];
  store(x, firsts);
  store(y, seconds);
  for (std::size_t i = 0; i < lanes; ++i) {
    const bool is_nan = std::isunordered(firsts[i], seconds[i]);  // which pow(1, y) would lose
    firsts[i] = is_nan ? firsts[i] + seconds[i] : function(firsts[i], seconds[i]);
  }
  return load(firsts);
}

/// c₀ + c₁x + c₂x² + …
template <class... Floats>
HWY_INLINE Vector polynomial(Vector x, float first, Floats... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return splat(first);
  } else {
    return hn::MulAdd(polynomial(x, rest...), x, splat(first));
  }
}

/// eˣ = 2ⁿ·(1 + r·slope), where x = n·ln 2 + r and |r| ≤ ½ ln 2.
struct Exponential {
  Vector power;
  Vector r;
  Vector slope;
};

constexpr float log2_e = 1.44269504F;

/// Adding this to a number rounds it to a whole n, and leaves n + 127 in the low bits.
constexpr float rounder = 0x1.8p23F + 127;

/// 2ⁿ from n + `rounder`: zero for n = −127, and infinite for n = 128.
HWY_INLINE Vector power_of_two(Vector shifted) {
  const hn::RebindToUnsigned<decltype(tag)> bits;
  return hn::BitCast(tag, hn::ShiftLeft<23>(hn::BitCast(bits, shifted)));
}

/// 2ˣ for x ≤ 128. It is cheaper than `exp`, for where the rounding of x·log₂e does no harm.
HWY_INLINE Vector exp2(Vector x) {
  x = at_least(x, -127);
  const Vector shifted = x + splat(rounder);
  const Vector r = x - (shifted - splat(rounder));
  // A Chebyshev fit on |r| ≤ ½.
  return power_of_two(shifted) * polynomial(r, 1.0F, 0.693146856F, 0.24022238F, 0.0555089295F,
                                            0.00967169794F, 0.00132186725F);
}

/// For −88 ≤ x ≤ 89, at which ends 2ⁿ is zero and infinity.
HWY_INLINE Exponential split_exponential(Vector x) {
  const Vector shifted = hn::MulAdd(x, splat(log2_e), splat(rounder));
  const Vector n = shifted - splat(rounder);
  // ln 2 comes in two parts, the first so short that n times it is exact.
  const Vector r = hn::MulAdd(n, splat(2.12194440e-4F), hn::NegMulAdd(n, splat(0.693359375F), x));
  return {power_of_two(shifted), r,
          // A Chebyshev fit to (eʳ − 1) / r.
          polynomial(r, 1.0F, 0.5F, 0.166665763F, 0.0416664667F, 0.00836317521F, 0.00139336439F)};
}

/// For x ≤ 89.
HWY_INLINE Vector bounded_exp(Vector x) {
  const Exponential e = split_exponential(at_least(x, -88));
  return e.power * hn::MulAdd(e.r, e.slope, splat(1));
}

HWY_INLINE Vector exp(Vector x) { return bounded_exp(at_most(x, 89)); }

/// eˣ − 1, accurate near zero, for x ≤ 88.
HWY_INLINE Vector expm1(Vector x) {
  const Exponential e = split_exponential(at_least(x, -88));
  return hn::MulAdd(e.power, e.r * e.slope, e.power - splat(1));
}

HWY_INLINE Vector tanh(Vector x) {
  const Vector t = expm1(at_most(hn::Abs(x + x), 20));
  return hn::CopySign(t / (t + splat(2)), x);
}

/// Chebyshev fits: to erf(x) / x below 1, and to ln(1 − erf(x)) from there to 4.
HWY_INLINE Vector erf(Vector x) {
  const Vector near = x * polynomial(x * x, 1.12837917F, -0.376126267F, 0.112835947F, -0.026854212F,
                                     0.00518908743F, -0.00080168643F, 7.87587511e-05F);
  const Vector tail = bounded_exp(polynomial(
      at_most(hn::Abs(x), 4) - splat(1), -1.84960551F, -2.6389677F, -0.843104742F, -0.0415757404F,
      0.010077808F, -0.00205430096F, 0.000320239568F, -3.29608318e-05F, 1.63715145e-06F));
  return hn::IfThenElse(hn::Abs(x) < splat(1), near, hn::CopySign(splat(1) - tail, x));
}

/// numerator · σ(x)
HWY_INLINE Vector times_sigmoid(Vector numerator, Vector x) {
  return numerator / (splat(1) + exp(hn::Neg(x)));
}

/// max(x, 0) + ln(1 + t) with t = e^−|x|, and ln(1 + t) = 2 artanh s with s = t / (2 + t) ≤ ⅓.
HWY_INLINE Vector softplus(Vector x) {
  const Vector t = bounded_exp(hn::Neg(hn::Abs(x)));
  const Vector s = t / (splat(2) + t);
  const Vector series = polynomial(s * s, 2.0F, 2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9, 2.0F / 11,
                                   2.0F / 13, 2.0F / 15);
  return hn::MulAdd(s, series, at_least(x, 0));
}

/// x if x > 0, else alpha·(eˣ − 1)
HWY_INLINE Vector elu(Vector x, float alpha) {
  return hn::IfThenElse(x > splat(0), x, splat(alpha) * expm1(at_most(x, 0)));
}

/// ½x(1 + tanh u) = x·σ(2u), with u = √(2/π)·(x + 0.044715x³)
HWY_INLINE Vector gelu(Vector x) {
  constexpr float factor = -1.59576912F * log2_e;
  const Vector exponent = x * polynomial(x * x, factor, factor * 0.044715F);
  return x / (splat(1) + exp2(at_most(exponent, 128)));
}

/// s + x·s·(1 − s)·2u′, with s = σ(2u). Beyond ±10 that is 1 or 0, to within 10⁻³⁰.
HWY_INLINE Vector gelu_slope(Vector x) {
  constexpr float factor = 1.59576912F;
  x = at_most(at_least(x, -10), 10);
  const Vector square = x * x;
  const Vector e = exp2(x * polynomial(square, -factor * log2_e, -factor * log2_e * 0.044715F));
  const Vector s = splat(1) / (splat(1) + e);
  return hn::MulAdd(x * polynomial(square, factor, 3 * factor * 0.044715F), e * s * s, s);
}
