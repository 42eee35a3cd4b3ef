// The vector type of one target, and loads and stores of part of a vector.

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> tag;
using Vector = hn::Vec<hn::ScalableTag<float>>;
constexpr std::size_t lanes = hn::MaxLanes(tag);

/// Unrolls a loop over an array of vectors, so that they can live in registers.
#define MOTORIC_UNROLLED _Pragma("GCC unroll 32")

HWY_INLINE Vector splat(float value) { return hn::Set(tag, value); }
HWY_INLINE Vector load(const float* from) { return hn::LoadU(tag, from); }
HWY_INLINE void store(Vector values, float* to) { hn::StoreU(values, tag, to); }
HWY_INLINE float sum_of_lanes(Vector values) { return hn::GetLane(hn::SumOfLanes(tag, values)); }

/// The first `count` lanes from memory, and zeros after them.
HWY_INLINE Vector load(const float* from, std::size_t count) {
  if (count == lanes) return load(from);
#if HWY_MEM_OPS_MIGHT_FAULT
  float padded[lanes] = {};
  std::copy_n(from, count, padded);
  return load(padded);
#else
  return hn::MaskedLoad(hn::FirstN(tag, count), tag, from);
#endif
}

HWY_INLINE void store(Vector values, float* to, std::size_t count) {
  if (count == lanes) return store(values, to);
#if HWY_MEM_OPS_MIGHT_FAULT
  float padded[lanes];
  store(values, padded);
  std::copy_n(padded, count, to);
#else
  hn::BlendedStore(values, hn::FirstN(tag, count), tag, to);
#endif
}

/// Calls `body(index, lanes in use)` for each vector of `count` floats.
template <class Body>
HWY_INLINE HWY_FLATTEN void for_each_vector(std::size_t count, const Body& body) {
  std::size_t i = 0;
  for (; i + lanes <= count; i += lanes) body(i, lanes);
  if (i < count) body(i, count - i);
}
