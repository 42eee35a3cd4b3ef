#include "graph/cost.h"

#include "graph/primitives/attention.h"
#include "graph/primitives/loop.h"
#include "graph/primitives/matmul.h"
#include "graph/primitives/rearrange.h"
#include "graph/primitives/window.h"

namespace motoric::graph {
namespace {

double at_size_one(const Dim& dim) {
  Sizes ones;
  ones.fill(1);
  return static_cast<double>(dim(ones));
}

double operations_of(const Node& node) {
  if (node.inputs.empty() || node.as<View>() != nullptr) return 0;
  const Values& x = node.inputs;
  if (const auto* loop = node.as<Loop>()) {
    const auto* const scan = node.as<Scan>();
    return at_size_one(x[scan != nullptr ? scan->carries : 0].dim(0)) *
           count_operations(runtime_nodes(loop->body));
  }
  const double results = at_size_one(product(node.shapes[0]));
  const double first = at_size_one(product(x[0].shape()));
  if (node.as<MatMul>() != nullptr || node.as<StackedProducts>() != nullptr)
    return results * at_size_one(x[1].dim(-2));
  if (node.as<Attention>() != nullptr) return (first + results) * at_size_one(x[1].dim(1));
  if (const auto* pool = node.as<MaxPool>())
    return at_size_one(product(windows_shape(x[0].shape(), pool->slides).value()));
  return std::max(first, results);
}

}  // namespace

double count_operations(const Nodes& nodes) {
  double total = 0;
  for (const auto& node : nodes) total += operations_of(*node);
  return total;
}

}  // namespace motoric::graph
