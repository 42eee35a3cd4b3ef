#pragma once

// The operations that models are written in, with NumPy's names and broadcasting. Each checks its
// shapes and adds a node; nothing is computed until the graph is compiled.

#include <functional>

#include "graph/graph.h"
#include "kernels/op.h"
#include "kernels/slide.h"

namespace motoric::graph {

using kernels::Op;

// Sources.
Value parameter(Dims shape);
Value constant(Shape shape, std::vector<float> values);
Value scalar(double value);
Value zeros(Dims shape);
/// [f(0), f(1), …]
Value tabulate(std::size_t count, const std::function<double(std::size_t)>& f);
/// [0, 1, …]
Value iota(const Dim& count);
/// `load` is called at compile time, and only if a result depends on the weight.
Value weight(std::string name, Shape shape, std::function<Array()> load);

// Elementwise.
Value elementwise(Op op, Values operands);
inline Value abs(const Value& x) { return elementwise(Op::abs, {x}); }
inline Value sqrt(const Value& x) { return elementwise(Op::sqrt, {x}); }
inline Value exp(const Value& x) { return elementwise(Op::exp, {x}); }
inline Value log(const Value& x) { return elementwise(Op::log, {x}); }
inline Value log1p(const Value& x) { return elementwise(Op::log1p, {x}); }
inline Value sin(const Value& x) { return elementwise(Op::sin, {x}); }
inline Value cos(const Value& x) { return elementwise(Op::cos, {x}); }
inline Value tanh(const Value& x) { return elementwise(Op::tanh, {x}); }
inline Value sigmoid(const Value& x) { return elementwise(Op::sigmoid, {x}); }
inline Value relu(const Value& x) { return elementwise(Op::relu, {x}); }
inline Value gelu(const Value& x) { return elementwise(Op::gelu, {x}); }
inline Value silu(const Value& x) { return elementwise(Op::silu, {x}); }
inline Value softplus(const Value& x) { return elementwise(Op::softplus, {x}); }
inline Value where(const Value& condition, const Value& x, const Value& y) {
  return elementwise(Op::select, {condition, x, y});
}

/// An operand of arithmetic: a value, or a number.
struct Term {
  Term(Value given) : value(std::move(given)) {}
  Term(double number) : value(scalar(number)) {}
  Value value;
};
inline Value operator+(const Term& x, const Term& y) {
  return elementwise(Op::add, {x.value, y.value});
}
inline Value operator-(const Term& x, const Term& y) {
  return elementwise(Op::subtract, {x.value, y.value});
}
inline Value operator*(const Term& x, const Term& y) {
  return elementwise(Op::multiply, {x.value, y.value});
}
inline Value operator/(const Term& x, const Term& y) {
  return elementwise(Op::divide, {x.value, y.value});
}

inline Value maximum(const Term& x, const Term& y) {
  return elementwise(Op::maximum, {x.value, y.value});
}
inline Value minimum(const Term& x, const Term& y) {
  return elementwise(Op::minimum, {x.value, y.value});
}

inline Value clip(const Value& x, const Term& low, const Term& high) {
  return minimum(maximum(x, low), high);
}
inline Value square(const Value& x) { return x * x; }
/// 1 where x > y, and else 0.
inline Value greater(const Term& x, const Term& y) {
  return elementwise(Op::greater, {x.value, y.value});
}

/// x, as a constant to gradients.
Value stop_gradient(const Value& x);

// Rearranging.
Value reshape(const Value& x, Dims shape);
/// Joins the axes from `first` on.
Value flatten(const Value& x, int first);
Value broadcast_to(const Value& x, Dims shape);
Value expand_dims(const Value& x, int axis);
Value squeeze(const Value& x, int axis);
Value swap_axes(const Value& x, int first, int second);
Value slice(const Value& x, int axis, std::size_t begin, std::size_t end);
Value concatenate(Values parts, int axis);
/// Picks along an axis, by indices [n], or by [the axes before it..., n]. They are whole numbers,
/// and one that is out of range picks NaN.
Value take(const Value& x, const Value& indices, int axis);
/// The indices of the k greatest along the last axis, from the greatest down; of equals, the first.
Value top_k(const Value& x, std::size_t k);

// Products and reductions.
/// [..., K] by [K, N]
Value matmul(const Value& x, const Value& matrix);
/// [..., M, K] by [..., K, N], with the same leading axes
Value multiply_stacks(const Value& x, const Value& y);
Value sum(const Value& x, int axis);
/// Over the last axis.
Value max(const Value& x);
Value mean(const Value& x, int axis);
/// Over all the axes.
Value mean(const Value& x);
/// Sums over the axes along which `shape` would be broadcast to x's.
Value sum_to(const Value& x, const Dims& shape);
/// Sums over the processes of a cluster, which all come here. `exchange` does so in place.
Value all_sum(const Value& x, std::function<void(std::span<float>)> exchange);
/// (x − mean) / √(variance + epsilon) · scale + bias, over the last axis
Value layer_norm(const Value& x, const Value& scale, const Value& bias, double epsilon);

// Images [..., height, width, channels] and signals [..., length, channels], with a slide for each
// of the axes before the channels.
using kernels::Slide;
/// A cross-correlation. The kernel is [window sizes..., channels, outputs].
Value convolve(const Value& x, const Value& kernel, std::vector<Slide> slides);
Value max_pool(const Value& x, std::vector<Slide> slides);

struct AttentionMask {
  bool is_causal = false;  ///< query i sees only keys 0 to i
  Value keys;              ///< [..., keys], zero for those that are hidden; may be absent
  /// [queries, keys]: factors on the softmax's weights, for all heads alike; may be absent
  Value dropout;
};
/// softmax(q·kᵀ)·v for each head, unscaled. All are [..., tokens, heads, size]. Keys and values
/// with no leading axes serve all the queries.
Value attention(const Value& q, const Value& k, const Value& v, const AttentionMask& mask = {});

// Loops.
enum class Direction { forwards, backwards };
struct Scanned {
  Values carry;
  Values outputs;
};
/// As `jax.lax.scan`: `body` maps the carry, and one element of each sequence along its first axis,
/// to the next carry and to outputs, which are stacked. It may use any value from outside, and
/// whatever it computes from those alone is hoisted out of the loop. Going backwards, it takes the
/// last elements first; each output still lies where its element does.
Scanned scan(const Values& carry, const Values& sequences,
             const std::function<Scanned(const Values& carry, const Values& elements)>& body,
             Direction direction = Direction::forwards);
/// The same for a body that is written already: its parameters are the carry and the elements.
Values scan(const Values& carry, const Values& sequences, Function body, Direction direction);

/// Applies `body` to items that do not affect each other, along the first axis of each of `items`.
/// It is written for any number of them at once, and is given as many as stay in cache through all
/// of its layers; threads take different ones. Hoisting is as for `scan`.
Values map(const Values& items, const std::function<Values(const Values& some)>& body);

/// The same for only those items whose `wanted` is not zero, all at once. Another item costs
/// nothing, and gets the results of the last wanted one before it, or zeros. It has no gradient.
Values map_where(const Value& wanted, const Values& items,
                 const std::function<Values(const Values& some)>& body);

}  // namespace motoric::graph
