// Each Op on vectors, and over arrays.

template <Op op>
HWY_INLINE Vector apply(Vector x) {
  if constexpr (op == Op::abs) return hn::Abs(x);
  if constexpr (op == Op::sqrt) return hn::Sqrt(x);
  if constexpr (op == Op::exp) return exp(x);
  if constexpr (op == Op::expm1)
    return hn::IfThenElse(x > splat(20), exp(x), expm1(at_most(x, 20)));
  if constexpr (op == Op::log) return by_lane(x, std::log);
  if constexpr (op == Op::log1p) return by_lane(x, std::log1p);
  if constexpr (op == Op::sin) return by_lane(x, std::sin);
  if constexpr (op == Op::cos) return by_lane(x, std::cos);
  if constexpr (op == Op::erf) return erf(x);
  if constexpr (op == Op::floor) return hn::Floor(x);
  if constexpr (op == Op::round) return hn::Round(x);
  if constexpr (op == Op::is_nan) return hn::IfThenElseZero(hn::IsNaN(x), splat(1));
  if constexpr (op == Op::tanh) return tanh(x);
  if constexpr (op == Op::sigmoid) return times_sigmoid(splat(1), x);
  if constexpr (op == Op::relu) return at_least(x, 0);
  if constexpr (op == Op::leaky_relu) return hn::IfThenElse(x < splat(0), splat(0.01F) * x, x);
  if constexpr (op == Op::elu) return elu(x, 1);
  if constexpr (op == Op::selu) return splat(1.05070099F) * elu(x, 1.67326324F);
  if constexpr (op == Op::gelu) return gelu(x);
  if constexpr (op == Op::silu) return times_sigmoid(x, x);
  if constexpr (op == Op::softplus) return softplus(x);
  if constexpr (op == Op::mish) return x * tanh(softplus(x));
}

template <Op op>
HWY_INLINE Vector apply(Vector x, Vector y) {
  if constexpr (op == Op::add) return x + y;
  if constexpr (op == Op::subtract) return x - y;
  if constexpr (op == Op::multiply) return x * y;
  if constexpr (op == Op::divide) return x / y;
  if constexpr (op == Op::maximum) return hn::IfThenElse(hn::Or(x > y, hn::IsNaN(x)), x, y);
  if constexpr (op == Op::minimum) return hn::IfThenElse(hn::Or(x < y, hn::IsNaN(x)), x, y);
  if constexpr (op == Op::power) return by_lane(x, y, std::pow);
  if constexpr (op == Op::atan2) return by_lane(x, y, std::atan2);
  if constexpr (op == Op::remainder) return by_lane(x, y, std::fmod);
  if constexpr (op == Op::gelu_gradient) return gelu_slope(x) * y;
  if constexpr (op == Op::greater) {
    return hn::IfThenElse(hn::Or(hn::IsNaN(x), hn::IsNaN(y)), x + y,
                          hn::IfThenElseZero(x > y, splat(1)));
  }
}

template <Op op>
HWY_INLINE Vector apply(Vector condition, Vector x, Vector y) {
  static_assert(op == Op::select);
  return hn::IfThenElse(hn::IsNaN(condition), condition,
                        hn::IfThenElse(condition == splat(0), y, x));
}

/// A formula takes its arrays in turns, a stretch at a time. Fetching each one's next stretch keeps
/// memory busy during the others' turns.
template <Op op, class... Operands>
HWY_INLINE void map_over(float* out, std::size_t count, Operands... operands) {
  for_each_vector(count, [&](std::size_t i, std::size_t n) HWY_ATTR {
    (prefetch(operands, i + count), ...);
    prefetch(out, i + count);
    store(apply<op>(load(operands + i, n)...), out + i, n);
  });
}

template <Op op>
HWY_FLATTEN void map(const float* const* operands, float* out, std::size_t count) {
  if constexpr (arity(op) == 1) map_over<op>(out, count, operands[0]);
  if constexpr (arity(op) == 2) map_over<op>(out, count, operands[0], operands[1]);
  if constexpr (arity(op) == 3) map_over<op>(out, count, operands[0], operands[1], operands[2]);
}

template <Op op>
HWY_FLATTEN void activate(Rows block, std::size_t rows, std::size_t columns) {
  if (block.stride == columns) columns *= std::exchange(rows, 1);  // Narrow rows share vectors.
  for (std::size_t row = 0; row < rows; ++row) {
    float* const values = block.data + row * block.stride;
    for_each_vector(columns, [&](std::size_t i, std::size_t n) HWY_ATTR {
      store(apply<op>(load(values + i, n)), values + i, n);
    });
  }
}

template <std::size_t... ops>
constexpr decltype(Isa::map) map_table(std::index_sequence<ops...>) {
  return {map<static_cast<Op>(ops)>...};
}

template <std::size_t... ops>
constexpr decltype(Isa::activate) activate_table(std::index_sequence<ops...>) {
  return {activate<static_cast<Op>(ops)>...};
}
