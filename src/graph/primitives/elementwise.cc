#include "graph/primitives/elementwise.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/error.h"
#include "graph/ops.h"
#include "graph/primitives/rearrange.h"

namespace motoric::graph {
namespace {

struct Definition {
  Op op;
  std::string_view name;
  double (*reference)(double x, double y, double z);
};

double logistic(double x) { return 1 / (1 + std::exp(-x)); }
double log_one_plus_exp(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

constexpr double gelu_root = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
constexpr double gelu_cubic = 0.044715;
constexpr double selu_scale = 1.0507009873554805;
constexpr double selu_alpha = 1.6732632423543772;

double gelu(double x) {
  return 0.5 * x * (1 + std::tanh(gelu_root * (x + gelu_cubic * x * x * x)));
}
double gelu_slope(double x) {
  const double s = logistic(2 * gelu_root * (x + gelu_cubic * x * x * x));  // gelu(x) = x·s
  return s * (1 - s) == 0 ? s : s + x * s * (1 - s) * 2 * gelu_root * (1 + 3 * gelu_cubic * x * x);
}
double selu(double x) { return selu_scale * (x > 0 ? x : selu_alpha * std::expm1(x)); }

#define MOTORIC_OP(name, formula)                                                              \
  Definition {                                                                                 \
    Op::name, #name,                                                                           \
        [](double x, [[maybe_unused]] double y, [[maybe_unused]] double z) { return formula; } \
  }

constexpr std::array<Definition, kernels::op_count> definitions{
    MOTORIC_OP(abs, std::abs(x)),
    MOTORIC_OP(sqrt, std::sqrt(x)),
    MOTORIC_OP(exp, std::exp(x)),
    MOTORIC_OP(expm1, std::expm1(x)),
    MOTORIC_OP(log, std::log(x)),
    MOTORIC_OP(log1p, std::log1p(x)),
    MOTORIC_OP(sin, std::sin(x)),
    MOTORIC_OP(cos, std::cos(x)),
    MOTORIC_OP(erf, std::erf(x)),
    MOTORIC_OP(floor, std::floor(x)),
    MOTORIC_OP(round, std::nearbyint(x)),
    MOTORIC_OP(is_nan, static_cast<double>(std::isnan(x))),
    MOTORIC_OP(tanh, std::tanh(x)),
    MOTORIC_OP(sigmoid, logistic(x)),
    MOTORIC_OP(relu, x < 0 ? 0 : x),
    MOTORIC_OP(leaky_relu, x < 0 ? 0.01 * x : x),
    MOTORIC_OP(elu, x > 0 ? x : std::expm1(x)),
    MOTORIC_OP(selu, selu(x)),
    MOTORIC_OP(gelu, gelu(x)),
    MOTORIC_OP(silu, (x * logistic(x))),
    MOTORIC_OP(softplus, log_one_plus_exp(x)),
    MOTORIC_OP(mish, (x * std::tanh(log_one_plus_exp(x)))),
    MOTORIC_OP(add, x + y),
    MOTORIC_OP(subtract, x - y),
    MOTORIC_OP(multiply, (x * y)),
    MOTORIC_OP(divide, x / y),
    MOTORIC_OP(maximum, x > y || std::isnan(x) ? x : y),
    MOTORIC_OP(minimum, x < y || std::isnan(x) ? x : y),
    MOTORIC_OP(power, std::isunordered(x, y) ? x + y : std::pow(x, y)),
    MOTORIC_OP(atan2, std::atan2(x, y)),
    MOTORIC_OP(remainder, std::fmod(x, y)),
    MOTORIC_OP(greater, std::isunordered(x, y) ? x + y : static_cast<double>(x > y)),
    MOTORIC_OP(gelu_gradient, (gelu_slope(x) * y)),
    MOTORIC_OP(select, std::isnan(x) ? x : (x != 0 ? y : z)),
};

static_assert(std::ranges::all_of(definitions, [](const Definition& definition) {
  return &definition == &definitions[static_cast<std::size_t>(definition.op)];
}));

/// d·∂y/∂x for y = op(x). At a kink it takes the side that JAX does. Where the slope can be had
/// from y alone it is, since x then need not be kept, and op can be fused into the product before
/// it.
Value pull_unary(Op op, const Value& x, const Value& y, const Value& d) {
  switch (op) {
    case Op::abs: return where(greater(0, x), 0 - d, d);
    case Op::sqrt: return 0.5 * d / y;
    case Op::exp: return d * y;
    case Op::expm1: return d * (y + 1);
    case Op::log: return d / x;
    case Op::log1p: return d / (1 + x);
    case Op::sin: return d * cos(x);
    case Op::cos: return 0 - d * sin(x);
    case Op::erf: return d * (2 * std::numbers::inv_sqrtpi) * exp(0 - x * x);
    case Op::tanh: return d * (1 - y * y);
    case Op::sigmoid: return d * y * (1 - y);
    case Op::relu: return where(y, d, scalar(0));
    case Op::leaky_relu: return where(greater(0, y), 0.01 * d, d);
    case Op::elu: return d * (minimum(y, 0) + 1);
    case Op::selu: return d * where(greater(y, 0), scalar(selu_scale), y + selu_scale * selu_alpha);
    case Op::gelu: return elementwise(Op::gelu_gradient, {x, d});
    case Op::silu: return d * (y + sigmoid(x) * (1 - y));
    case Op::softplus: return d * sigmoid(x);
    case Op::mish: {
      const Value t = tanh(softplus(x));  // y = x·t
      return d * (t + x * (1 - t * t) * sigmoid(x));
    }
    default: fail("{} is not unary", op_name(op));
  }
}

/// The same for each operand of any operation, in the shape of y.
Values pull(Op op, const Values& x, const Value& y, const Value& d) {
  const auto to_greater = [&](const Value& a, const Value& b) {
    const Value share = 0.5 * (1 + greater(a, b) - greater(b, a));  // equals get half each
    return Values{d * share, d * (1 - share)};
  };
  switch (op) {
    case Op::add: return {d, d};
    case Op::subtract: return {d, 0 - d};
    case Op::multiply: return {d * x[1], d * x[0]};
    case Op::divide: return {d / x[1], 0 - d * y / x[1]};
    case Op::maximum: return to_greater(x[0], x[1]);
    case Op::minimum: return to_greater(x[1], x[0]);
    case Op::power: return {d * x[1] * elementwise(Op::power, {x[0], x[1] - 1}), d * y * log(x[0])};
    case Op::atan2: {
      const Value scaled = d / (square(x[0]) + square(x[1]));
      return {scaled * x[1], 0 - scaled * x[0]};
    }
    case Op::remainder: return {d, d * (y - x[0]) / x[1]};
    case Op::floor:
    case Op::round:
    case Op::is_nan:
    case Op::greater: return {};
    case Op::gelu_gradient: fail("{} has no gradient of its own", op_name(op));
    case Op::select: return {{}, where(x[0], d, scalar(0)), where(x[0], scalar(0), d)};
    default: return {pull_unary(op, x[0], y, d)};
  }
}

/// NumPy's rule, or nothing.
std::optional<Dims> broadcast_shape(const Values& operands) {
  Dims result;
  for (const Value& operand : operands) {
    const Dims& shape = operand.shape();
    if (shape.size() > result.size())
      result.insert(result.begin(), shape.size() - result.size(), 1);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      Dim& size = result[result.size() - shape.size() + axis];
      if (size == 1) size = shape[axis];
      if (size != shape[axis] && shape[axis] != 1) return std::nullopt;
    }
  }
  return result;
}

/// op on arrays that all have one shape.
Array evaluate_op(Op op, const Array& x, const Array& y, const Array& z) {
  Array result(DType::float32, x.shape());
  const auto reference = definitions[static_cast<std::size_t>(op)].reference;
  const std::array operands{x.floats().data(), y.floats().data(), z.floats().data()};
  std::size_t i = 0;
  for (float& value : result.floats()) {
    value = static_cast<float>(reference(operands[0][i], operands[1][i], operands[2][i]));
    ++i;
  }
  return result;
}

void evaluate_formula(const kernels::Formula& formula, const Call& call) {
  std::vector<Array> values;
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    const Layout spread = Layout::dense(call.node.inputs[i].shape()).broadcast(call.node.shapes[0]);
    values.push_back(gather(*call.inputs[i], spread, call.sizes));
  }
  for (const auto& [op, at] : formula.instructions) {
    values.push_back(evaluate_op(op, values[at[0]], values[at[1]], values[at[2]]));
  }
  call.outputs[0] = std::move(values.back());
}

}  // namespace

std::string_view op_name(Op op) { return definitions.at(static_cast<std::size_t>(op)).name; }

std::optional<Op> find_op(std::string_view name) {
  const auto* const found = std::ranges::find(definitions, name, &Definition::name);
  return found == definitions.end() ? std::nullopt : std::optional(found->op);
}

double op_reference(Op op, double x, double y, double z) {
  return definitions[static_cast<std::size_t>(op)].reference(x, y, z);
}

std::vector<Dims> Elementwise::infer(const Values& inputs) const {
  const std::optional<Dims> shape = broadcast_shape(inputs);
  require(inputs.size() == arity(op), inputs, "it takes another number of operands");
  require(shape.has_value(), inputs, "the shapes do not broadcast");
  return {*shape};
}

void Elementwise::reference(const Call& call) const {
  const std::size_t last = arity(op) - 1;
  evaluate_formula({arity(op), {{op, {0, std::min<std::size_t>(1, last), last}}}}, call);
}

Values Elementwise::gradient(const Backward& backward) const {
  Values cotangents = pull(op, backward.node->inputs, backward.y(), backward.dy());
  for (std::size_t i = 0; i < cotangents.size(); ++i) {
    if (cotangents[i]) cotangents[i] = sum_to(cotangents[i], backward.x(i).shape());
  }
  return cotangents;
}

std::string Fused::name() const {
  std::string names;
  for (const auto& instruction : formula.instructions) {
    names += names.empty() ? "" : "+";
    names += op_name(instruction.op);
  }
  return names;
}

std::vector<Dims> Fused::infer(const Values& inputs) const {
  return {broadcast_shape(inputs).value()};
}

void Fused::reference(const Call& call) const { evaluate_formula(formula, call); }

Value elementwise(Op op, Values operands) { return apply(Elementwise(op), std::move(operands)); }

}  // namespace motoric::graph
