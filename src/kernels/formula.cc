#include "kernels/formula.h"

#include <algorithm>

namespace motoric::kernels {

void Formula::evaluate(const Isa& isa, const Strided* operands, Range elements, float* out,
                       float* scratch) const noexcept {
  if (instructions.empty()) {
    Cursor(operands[0], elements.begin).read(out + elements.begin, elements.size);
    return;
  }
  std::array<const float*, max_values> values;
  for (std::size_t first = elements.begin; first < elements.end(); first += stretch) {
    const std::size_t count = std::min(stretch, elements.end() - first);
    std::size_t next = 0;
    for (; next < operand_count; ++next) {
      const Strided& operand = operands[next];
      float* const gathered = scratch + next * stretch;
      const bool is_still_there = operand.is_uniform() && first > elements.begin;
      if (!operand.is_contiguous() && !is_still_there) Cursor(operand, first).read(gathered, count);
      values[next] = operand.is_contiguous() ? operand.data + first : gathered;
    }
    for (const Instruction& instruction : instructions) {
      const auto [a, b, c] = instruction.arguments;
      const std::array arguments{values[a], values[b], values[c]};
      float* const result =
          &instruction == &instructions.back() ? out + first : scratch + next * stretch;
      isa.map[static_cast<std::size_t>(instruction.op)](arguments.data(), result, count);
      values[next++] = result;
    }
  }
}

}  // namespace motoric::kernels
