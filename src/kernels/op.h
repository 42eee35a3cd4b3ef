#pragma once

#include <cstddef>

namespace motoric::kernels {

/// Elementwise operations. All but `is_nan` pass a NaN operand on, so that a fault shows in the
/// output.
enum class Op {
  // Of one operand.
  abs,
  sqrt,
  exp,
  expm1,
  log,
  log1p,
  sin,
  cos,
  erf,
  floor,
  round,  ///< ties go to the even number
  is_nan,
  tanh,
  sigmoid,
  relu,
  leaky_relu,
  elu,
  selu,
  gelu,
  silu,
  softplus,
  mish,
  // Of two.
  add,
  subtract,
  multiply,
  divide,
  maximum,
  minimum,
  power,
  atan2,
  remainder,      ///< with the sign of the first
  greater,        ///< 1 or 0
  gelu_gradient,  ///< the second, times the slope of gelu at the first
  // Of three: the second where the first is not zero, else the third.
  select,
};

constexpr std::size_t unary_op_count = static_cast<std::size_t>(Op::add);
constexpr std::size_t op_count = static_cast<std::size_t>(Op::select) + 1;

constexpr std::size_t arity(Op op) { return op < Op::add ? 1 : op < Op::select ? 2 : 3; }

}  // namespace motoric::kernels
