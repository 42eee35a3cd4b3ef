#pragma once

#include <optional>

#include "graph/graph.h"
#include "kernels/formula.h"

namespace motoric::graph {

using kernels::Op;

std::string_view op_name(Op op);
std::optional<Op> find_op(std::string_view name);
/// What an operation computes. Operands beyond its arity are ignored.
double op_reference(Op op, double x, double y = 0, double z = 0);

/// One operation on operands that broadcast against each other.
struct Elementwise final : Primitive {
  explicit Elementwise(Op its_op) : op(its_op) {}
  std::string name() const override { return std::string(op_name(op)); }
  std::vector<Dims> infer(const Values& inputs) const override;
  void reference(const Call& call) const override;
  Values gradient(const Backward& backward) const override;

  Op op;
};

/// Several of them as one. Only a pass makes these.
struct Fused final : Primitive {
  explicit Fused(kernels::Formula its_formula) : formula(std::move(its_formula)) {}
  std::string name() const override;
  std::vector<Dims> infer(const Values& inputs) const override;
  void reference(const Call& call) const override;

  kernels::Formula formula;
};

/// A unary operation that a pass has moved onto the end of another primitive.
struct Activation {
  std::optional<Op> op;

  float operator()(double x) const { return static_cast<float>(op ? op_reference(*op, x) : x); }
  std::string suffix() const { return op ? "+" + std::string(op_name(*op)) : ""; }
};

}  // namespace motoric::graph
