#include "graph/primitives/all_sum.h"

#include <algorithm>

#include "graph/ops.h"

namespace motoric::graph {

void AllSum::reference(const Call& call) const {
  std::ranges::copy(call.in(0), call.out().begin());
  exchange(call.out());
}

Value all_sum(const Value& x, std::function<void(std::span<float>)> exchange) {
  return apply(AllSum(std::move(exchange)), {x});
}

}  // namespace motoric::graph
