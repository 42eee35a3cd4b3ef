#include "graph/primitives/matmul.h"

#include "graph/ops.h"
#include "graph/primitives/window.h"

namespace motoric::graph {

std::string MatMul::name() const {
  return std::string(slides.empty() ? "matmul" : "convolve") + (has_bias ? "+bias" : "") +
         (has_addend ? "+addend" : "") + activation.suffix();
}

std::vector<Dims> MatMul::infer(const Values& inputs) const {
  const Dims& x = inputs[0].shape();
  const Dims& matrix = inputs[1].shape();
  if (!slides.empty()) {
    const std::optional<Dims> windows = windows_shape(x, slides);
    require(windows && matrix.size() == 2 && windows->back() == matrix[0], inputs,
            "the window does not fit");
    return {with_axis(*windows, -1, matrix[1])};
  }
  require(!x.empty() && matrix.size() == 2 && x.back() == matrix[0], inputs,
          "it takes [..., K] and [K, N]");
  return {with_axis(x, -1, matrix[1])};
}

void MatMul::reference(const Call& call) const {
  const std::size_t depth = call.inputs[1]->shape()[0];
  const std::size_t columns = call.inputs[1]->shape()[1];
  const Array windows = slides.empty() ? Array() : cut_windows(*call.inputs[0], slides, 0);
  const std::span<const float> x = slides.empty() ? call.in(0) : windows.floats();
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

// dx = dy·matrixᵀ,   dmatrix = xᵀ·dy
Values MatMul::gradient(const Backward& backward) const {
  if (has_bias || has_addend || activation.op) return Primitive::gradient(backward);
  if (!slides.empty()) {
    return {convolve_back(backward.dy(), backward.x(1), slides, backward.x().shape()),
            apply(KernelGradient(slides), {backward.x(), backward.dy()})};
  }
  const auto as_rows = [](const Value& a) {
    return reshape(a, {product(without_axis(a.shape(), -1)), a.dim(-1)});
  };
  return {matmul(backward.dy(), swap_axes(backward.x(1), 0, 1)),
          matmul(swap_axes(as_rows(backward.x(0)), 0, 1), as_rows(backward.dy()))};
}

std::vector<Dims> StackedProducts::infer(const Values& inputs) const {
  const Dims& x = inputs[0].shape();
  const Dims& y = inputs[1].shape();
  require(x.size() >= 2 && y.size() == x.size() && with_axis(x, -1, y.back()) == y, inputs,
          "it takes [..., K, M] and [..., K, N]");
  return {with_axis(y, -2, x.back())};
}

void StackedProducts::reference(const Call& call) const {
  const std::size_t depth = call.inputs[0]->shape().rbegin()[1];
  const std::size_t rows = call.inputs[0]->shape().back();
  const std::size_t columns = call.inputs[1]->shape().back();
  for (std::size_t i = 0; i < call.out().size(); ++i) {
    const std::size_t first = i / columns / rows * depth;
    double total = 0;
    for (std::size_t k = first; k < first + depth; ++k)
      total +=
          double{call.in(0)[k * rows + i / columns % rows]} * call.in(1)[k * columns + i % columns];
    call.out()[i] = static_cast<float>(total);
  }
}

// dx = y·dzᵀ,   dy = x·dz
Values StackedProducts::gradient(const Backward& backward) const {
  return {multiply_stacks(backward.x(1), swap_axes(backward.dy(), -1, -2)),
          multiply_stacks(backward.x(0), backward.dy())};
}

Value multiply_stacks(const Value& x, const Value& y) {
  return apply(StackedProducts(), {swap_axes(x, -1, -2), y});
}

Value matmul(const Value& x, const Value& matrix) { return apply(MatMul(), {x, matrix}); }

Value convolve(const Value& x, const Value& kernel, std::vector<Slide> slides) {
  MatMul convolution;
  convolution.slides = std::move(slides);
  const Dims matrix{product(without_axis(kernel.shape(), -1)), kernel.dim(-1)};
  return apply(convolution, {x, reshape(kernel, matrix)});
}

}  // namespace motoric::graph
