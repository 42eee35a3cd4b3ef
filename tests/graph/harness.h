#pragma once

#include <algorithm>

#include "graph/cpu/executor.h"
#include "graph/evaluate.h"
#include "graph/ops.h"
#include "kernels/isa.h"
#include "support/numbers.h"

namespace motoric::graph {

/// Weights of a size that keeps activations near 1.
inline Value random_weight(const Shape& shape, Random& random, float scale = 0.3F) {
  std::vector<float> values = test::normal_values(element_count(shape), random);
  for (float& value : values) value *= scale;
  return constant(shape, values);
}

/// Expects the compiled function to equal its references on random arguments, with each instruction
/// set, at the largest sizes and then, in the same arena, at `smaller` ones.
inline void expect_equal_to_reference(const Function& function, const Sizes& maxima,
                                      const Sizes& smaller, Random& random) {
  struct Trial {
    Sizes sizes;
    std::vector<Tensor> arguments;
    std::vector<Tensor> expected;
  };
  std::array trials{Trial{maxima}, Trial{smaller}};
  for (auto& [sizes, arguments, expected] : trials) {
    for (const Value& x : function.parameters) {
      const Shape shape = to_shape(x.shape(), sizes);
      arguments.push_back(std::make_shared<Array>(
          Array::from_floats(shape, test::normal_values(element_count(shape), random))));
    }
    expected = evaluate(function, arguments, sizes);
  }
  for (const kernels::Isa& isa : kernels::supported_isas()) {
    const cpu::Executable executable = cpu::compile(function, isa);
    cpu::Executor executor(executable, maxima, test::draw_size(random, 1, 2));
    for (const auto& [sizes, arguments, expected] : trials) {
      for (std::size_t i = 0; i < arguments.size(); ++i)
        std::ranges::copy(arguments[i]->floats(), executor.argument(i));
      executor.run(sizes);
      for (std::size_t i = 0; i < expected.size(); ++i) {
        // A few dozen float32 roundings, through norms that may magnify them.
        EXPECT_TRUE(
            test::are_close({executor.result(i), expected[i]->size()}, expected[i]->floats(), 3e-5))
            << "result " << i << " on " << isa.name;
      }
    }
  }
}

}  // namespace motoric::graph
