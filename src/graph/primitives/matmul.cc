#include "graph/primitives/matmul.h"

#include "graph/ops.h"

namespace motoric::graph {

std::string MatMul::name() const {
  return std::string("matmul") + (has_bias ? "+bias" : "") + (has_addend ? "+addend" : "") +
         activation.suffix();
}

std::vector<Dims> MatMul::infer(const Values& inputs) const {
  const Dims& x = inputs[0].shape();
  const Dims& matrix = inputs[1].shape();
  require(!x.empty() && matrix.size() == 2 && x.back() == matrix[0], inputs,
          "it takes [..., K] and [K, N]");
  return {with_axis(x, -1, matrix[1])};
}

void MatMul::reference(const Call& call) const {
  const std::size_t depth = call.inputs[1]->shape()[0];
  const std::size_t columns = call.inputs[1]->shape()[1];
  const std::span<const float> x = call.in(0);
  const std::span<const float> matrix = call.in(1);
  for (std::size_t row = 0; row < call.out().size() / columns; ++row) {
    std::vector<double> sums(columns);
    for (std::size_t k = 0; k < depth; ++k) {
      const double factor = x[row * depth + k];
      for (std::size_t n = 0; n < columns; ++n) sums[n] += factor * matrix[k * columns + n];
    }
    for (std::size_t n = 0; n < columns; ++n) {
      if (has_bias) sums[n] += call.in(2)[n];
      if (has_addend) sums[n] += call.in(call.inputs.size() - 1)[row * columns + n];
      call.out()[row * columns + n] = activation(sums[n]);
    }
  }
}

Value matmul(const Value& x, const Value& matrix) { return apply(MatMul(), {x, matrix}); }

}  // namespace motoric::graph
