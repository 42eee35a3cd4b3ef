#include <ranges>

#include "graph/passes/passes.h"
#include "graph/primitives/loop.h"
#include "graph/primitives/matmul.h"
#include "graph/rewrite.h"

namespace motoric::graph {
namespace {

bool is_worth_narrowing(const Value& matrix) {
  constexpr std::size_t least_depth = 64;
  constexpr std::size_t most_depth = 1 << 16;  // whose sum of bytes' products an int32 holds
  constexpr std::size_t least_columns = 48;
  return matrix.node->is_constant && matrix.dim(0).fixed() >= least_depth &&
         matrix.dim(0).fixed() <= most_depth && matrix.dim(1).fixed() >= least_columns;
}

/// Gives a convolution of three channels, such as a colour image's, a fourth of zeros.
void fill_words(Value& x, Value& matrix) {
  const std::size_t channels = x.dim(-1).fixed();
  if (channels % 4 != 3) return;
  const auto with_one_more = [](const Value& a, int axis) {
    return concatenate({a, zeros(with_axis(a.shape(), axis, 1))}, axis);
  };
  const std::size_t taps = matrix.dim(0).fixed() / channels;
  const Value kernel = with_one_more(reshape(matrix, {taps, channels, matrix.dim(1)}), 1);
  matrix = reshape(kernel, {taps * (channels + 1), matrix.dim(1)});
  x = with_one_more(x, -1);
}

bool has_product(const Node& node) {
  const auto* const loop = node.as<Loop>();
  if (loop == nullptr) return node.as<MatMul>() != nullptr;
  return std::ranges::any_of(runtime_nodes(loop->body),
                             [](const auto& inner) { return has_product(*inner); });
}

Function narrow_within(const Function& function, Precision precision, bool is_followed) {
  const Nodes nodes = runtime_nodes(function);
  std::unordered_set<const Node*> followed;  // by a product
  for (const auto& node : nodes | std::views::reverse) {
    if (!followed.contains(node.get()) && !has_product(*node)) continue;
    for (const Value& input : node->inputs) followed.insert(input.node.get());
  }
  Rewriter rewriter;
  for (const auto& node : nodes) {
    const bool is_inner = is_followed || followed.contains(node.get());
    const auto* const product = node->as<MatMul>();
    if (const auto* loop = node->as<Loop>()) {
      const Function body = narrow_within(loop->body, precision, is_inner);
      rewriter.replace(node, apply(loop->with_body(body), rewriter[node->inputs]));
    } else if (product != nullptr && is_inner && is_worth_narrowing(node->inputs[1])) {
      MatMul narrow = *product;
      narrow.precision = precision;
      Values inputs = rewriter[node->inputs];
      if (precision == Precision::int8 && !narrow.slides.empty()) fill_words(inputs[0], inputs[1]);
      rewriter.replace({node}, apply(narrow, inputs));
    } else {
      rewriter.carry_over(node);
    }
  }
  return {function.parameters, rewriter[function.results]};
}

}  // namespace

Function narrow_products(const Function& function, Precision precision) {
  return precision == Precision::float32 ? function : narrow_within(function, precision, false);
}

}  // namespace motoric::graph
