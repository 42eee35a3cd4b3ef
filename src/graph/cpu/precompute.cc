#include "graph/cpu/precompute.h"

#include <algorithm>

#include "graph/cpu/executor.h"
#include "graph/evaluate.h"
#include "graph/ops.h"

namespace motoric::graph::cpu {

Value precompute(const std::function<Value(const Value&)>& f, const Value& constant) {
  Function function{{parameter(constant.shape())}};
  function.results = {f(function.parameters[0])};
  const Shape shape = to_shape(function.results[0].shape(), {});
  return weight("", shape, [function, constant, shape] {
    const Executable executable = compile(function);
    Executor executor(executable, {}, 1);
    std::ranges::copy(evaluate_constant(constant)->floats(), executor.argument(0));
    executor.run({});
    return Array::from_floats(shape, {executor.result(0), element_count(shape)});
  });
}

}  // namespace motoric::graph::cpu
