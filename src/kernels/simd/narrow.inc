// Conversions to and from the narrow formats, and the instructions that multiply them.

constexpr hn::RebindToSigned<hn::ScalableTag<float>> ints;
constexpr hn::Rebind<std::uint16_t, hn::ScalableTag<float>> halves;

template <Format format>
HWY_INLINE Vector load_widened(const std::uint16_t* from) {
  if constexpr (format == Format::widened_bfloat16) {
    return hn::BitCast(tag, hn::ShiftLeft<16>(hn::PromoteTo(ints, hn::LoadU(halves, from))));
  } else {
    constexpr hn::Rebind<hwy::float16_t, hn::ScalableTag<float>> floats;
    return hn::PromoteTo(tag, hn::BitCast(floats, hn::LoadU(halves, from)));
  }
}

HWY_FLATTEN void widen_all(const BFloat16* from, std::size_t count, float* to) {
  std::size_t i = 0;
  for (; i + lanes <= count; i += lanes)
    store(load_widened<Format::widened_bfloat16>(reinterpret_cast<const std::uint16_t*>(from + i)),
          to + i);
  for (; i < count; ++i) to[i] = widen(from[i]);
}

HWY_FLATTEN void widen_halves(const std::uint16_t* from, std::size_t count, float* to) {
  for (std::size_t i = 0; i < count; i += lanes)
    store(load_widened<Format::widened_float16>(from + i), to + i);
}

HWY_FLATTEN void choose_terms(ConstRows x, std::size_t rows, std::size_t columns, float lowest,
                              float levels, Rows terms) {
  const float step = 1 / (levels - 1);  // One is spare, since the zero is rounded.
  for (std::size_t row = 0; row < rows; ++row) {
    Vector lows = splat(0);
    Vector highs = splat(0);
    Vector faults = splat(0);
    for_each_vector(columns, [&](std::size_t i, std::size_t n) HWY_ATTR {
      const Vector values = load(x.data + row * x.stride + i, n);
      lows = hn::Min(lows, values);
      highs = hn::Max(highs, values);
      faults = hn::MulAdd(values, splat(0), faults);
    });
    const float least = hn::GetLane(hn::MinOfLanes(tag, lows));
    const float scale =
        std::max(hn::GetLane(hn::MaxOfLanes(tag, highs)) * step - least * step, 1e-30F);
    float* const own = terms.data + row * terms.stride;
    if (hn::AllFalse(tag, hn::IsNaN(faults))) {
      own[0] = scale;
      own[1] = lowest + static_cast<float>(static_cast<int>(0.75F - least / scale));
    } else {
      own[0] = std::numeric_limits<float>::quiet_NaN();
      own[1] = 0;
    }
  }
}

/// Stores `convert`'s whole numbers as T, and zeros to the end of the last word.
template <class T, class Convert>
HWY_INLINE void narrow_row(const float* x, std::size_t count, float* words,
                           const Convert& convert) {
  constexpr hn::Rebind<T, hn::ScalableTag<float>> narrow;
  T* const to = reinterpret_cast<T*>(words);
  for_each_vector(count, [&](std::size_t i, std::size_t n) HWY_ATTR {
    const auto values = hn::DemoteTo(narrow, convert(load(x + i, n)));
    if (n == lanes) return hn::StoreU(values, narrow, to + i);
    T last[lanes];
    hn::StoreU(values, narrow, last);
    std::copy_n(last, n, to + i);
  });
  for (; count % (sizeof(float) / sizeof(T)) != 0; ++count) to[count] = 0;
}

HWY_FLATTEN void quantise(ConstRows x, std::size_t rows, std::size_t columns, ConstRows terms,
                          Rows words) {
  for (std::size_t row = 0; row < rows; ++row) {
    const Vector factor = splat(1 / terms.data[row * terms.stride]);
    const Vector offset = splat(0x1.8p23F + terms.data[row * terms.stride + 1]);  // which rounds
    narrow_row<std::uint8_t>(x.data + row * x.stride, columns, words.data + row * words.stride,
                             [&](Vector values) HWY_ATTR {
                               return hn::And(hn::BitCast(ints, hn::MulAdd(values, factor, offset)),
                                              hn::Set(ints, 0xFF));
                             });
  }
}

/// To the nearest, and to the even one of two.
HWY_FLATTEN void round_to_bfloat16(ConstRows x, std::size_t rows, std::size_t columns, Rows words) {
  for (std::size_t row = 0; row < rows; ++row) {
    narrow_row<std::uint16_t>(
        x.data + row * x.stride, columns, words.data + row * words.stride,
        [](Vector values) HWY_ATTR {
          constexpr hn::RebindToUnsigned<hn::ScalableTag<float>> bits;
          const Vector plain_nan = splat(std::numeric_limits<float>::quiet_NaN());
          const auto whole =
              hn::BitCast(bits, hn::IfThenElse(hn::IsNaN(values), plain_nan, values));
          const auto is_odd = hn::And(hn::ShiftRight<16>(whole), hn::Set(bits, 1));
          return hn::BitCast(ints, hn::ShiftRight<16>(whole + is_odd + hn::Set(bits, 0x7FFF)));
        });
  }
}

template <Format format>
constexpr bool can_multiply =
    format == Format::bfloat16 ? HWY_TARGET == HWY_AVX3
    : format == Format::int8 ? HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2 || HWY_ARCH_ARM_A64
                             : true;

/// In each lane, adds the products of a word of x and a word of weights to a sum, which for whole
/// numbers is an int32. Highway 1.0.3 has none of these, and assembly needs no target of its own.
template <Format format>
HWY_INLINE Vector add_products(Vector sums, Vector x, Vector weights) {
  if constexpr (terms_per_word(format) == 1) {
    return hn::MulAdd(x, weights, sums);
  } else if constexpr (format == Format::int7) {
#if HWY_TARGET == HWY_AVX3
    const auto pairs =
        _mm512_maddubs_epi16(hn::BitCast(ints, x).raw, hn::BitCast(ints, weights).raw);
    const hn::Vec<decltype(ints)> fours{_mm512_madd_epi16(pairs, _mm512_set1_epi16(1))};
#elif HWY_TARGET == HWY_AVX2
    const auto pairs =
        _mm256_maddubs_epi16(hn::BitCast(ints, x).raw, hn::BitCast(ints, weights).raw);
    const hn::Vec<decltype(ints)> fours{_mm256_madd_epi16(pairs, _mm256_set1_epi16(1))};
#elif HWY_ARCH_ARM_A64
    const int8x16_t a = vreinterpretq_s8_f32(x.raw);
    const int8x16_t b = vreinterpretq_s8_f32(weights.raw);
    const hn::Vec<decltype(ints)> fours{
        vpaddlq_s16(vpaddq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)), vmull_high_s8(a, b)))};
#elif HWY_TARGET == HWY_SSE4
    const auto pairs = _mm_maddubs_epi16(hn::BitCast(ints, x).raw, hn::BitCast(ints, weights).raw);
    const hn::Vec<decltype(ints)> fours{_mm_madd_epi16(pairs, _mm_set1_epi16(1))};
#else
    auto fours = hn::Zero(ints);
    for (int shift = 0; shift < 32; shift += 8) {
      const auto byte = [&](Vector words) {
        return hn::ShiftRight<24>(hn::ShiftLeftSame(hn::BitCast(ints, words), shift));
      };
      fours += byte(x) * byte(weights);
    }
#endif
    return hn::BitCast(tag, hn::BitCast(ints, sums) + fours);
  } else {
#if HWY_TARGET == HWY_AVX3
    if constexpr (format == Format::int8)
      asm("vpdpbusd %2, %1, %0" : "+v"(sums.raw) : "v"(x.raw), "v"(weights.raw));
    if constexpr (format == Format::bfloat16)
      asm("vdpbf16ps %2, %1, %0" : "+v"(sums.raw) : "v"(x.raw), "v"(weights.raw));
#elif HWY_TARGET == HWY_AVX2
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums.raw) : "x"(x.raw), "x"(weights.raw));
#elif HWY_ARCH_ARM_A64
    asm(".arch armv8.2-a+dotprod\nsdot %0.4s, %1.16b, %2.16b"
        : "+w"(sums.raw)
        : "w"(x.raw), "w"(weights.raw));
#endif
    return sums;
  }
}
