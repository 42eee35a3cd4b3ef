#include "graph/cpu/program.h"

#include <algorithm>

#include "graph/cost.h"
#include "graph/cpu/lower.h"
#include "graph/passes/passes.h"

namespace motoric::graph::cpu {

void Program::run(Frame& frame, const Sizes& sizes, kernels::Team& team,
                  bool is_later_turn) const noexcept {
  for (Context context{frame, sizes, team}; context.step < steps.size(); ++context.step) {
    const Step& step = steps[context.step];
    if (!is_later_turn || !step.is_invariant) step.run(context);
  }
}

Executable compile(const Function& function, const kernels::Isa& isa, Precision precision) {
  WeightStore store(isa);
  const Function optimised = narrow_products(optimise(function), precision);
  Program program = lower(optimised, store);
  return {std::move(program),
          store.load(),
          function.parameters.size(),
          &isa,
          store.bytes(),
          count_operations(runtime_nodes(optimised))};
}

Executable compile(const Function& function) {
  return compile(function, kernels::supported_isas()[0]);
}

Program::Size Program::size() const {
  Sizes ones;
  ones.fill(1);
  Size total{steps.size()};
  for (const Buffer& buffer : buffers) {
    if (buffer.kind == Buffer::Kind::temporary)
      total.temporary_bytes += product(buffer.shape)(ones) * sizeof(float);
  }
  for (const Step& step : steps) {
    const Size inner = step.body ? step.body->size() : Size();
    total = {total.steps + inner.steps, total.temporary_bytes + inner.temporary_bytes};
  }
  return total;
}

std::vector<std::string> Program::step_names() const {
  std::vector<std::string> names(steps.size());
  std::ranges::transform(steps, names.begin(), &Step::name);
  return names;
}

}  // namespace motoric::graph::cpu
