#pragma once

// The operations that models are written in, with NumPy's names and broadcasting. Each checks its
// shapes and adds a node; nothing is computed until the graph is compiled.

#include <functional>

#include "graph/graph.h"
#include "kernels/op.h"

namespace motoric::graph {

using kernels::Op;

// Sources.
Value parameter(Dims shape);
Value constant(Shape shape, std::vector<float> values);
Value scalar(double value);
/// `load` is called at compile time, and only if a result depends on the weight.
Value weight(std::string name, Shape shape, std::function<Array()> load);

// Elementwise.
Value elementwise(Op op, Values operands);
inline Value abs(const Value& x) { return elementwise(Op::abs, {x}); }
inline Value sqrt(const Value& x) { return elementwise(Op::sqrt, {x}); }
inline Value exp(const Value& x) { return elementwise(Op::exp, {x}); }
inline Value tanh(const Value& x) { return elementwise(Op::tanh, {x}); }
inline Value sigmoid(const Value& x) { return elementwise(Op::sigmoid, {x}); }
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

// Rearranging.
Value reshape(const Value& x, Dims shape);
Value expand_dims(const Value& x, int axis);
Value squeeze(const Value& x, int axis);
Value swap_axes(const Value& x, int first, int second);
Value slice(const Value& x, int axis, std::size_t begin, std::size_t end);
Value concatenate(Values parts, int axis);

// Products and reductions.
/// [..., K] by [K, N]
Value matmul(const Value& x, const Value& matrix);
Value sum(const Value& x, int axis);
Value mean(const Value& x, int axis);
/// (x − mean) / √(variance + epsilon) · scale + bias, over the last axis
Value layer_norm(const Value& x, const Value& scale, const Value& bias, double epsilon);

// Loops.
struct Scanned {
  Values carry;
  Values outputs;
};
/// As `jax.lax.scan`: `body` maps the carry, and one element of each sequence along its first axis,
/// to the next carry and to outputs, which are stacked. It may use any value from outside, and
/// whatever it computes from those alone is hoisted out of the loop.
Scanned scan(const Values& carry, const Values& sequences,
             const std::function<Scanned(const Values& carry, const Values& elements)>& body);

}  // namespace motoric::graph
