#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "kernels/isa.h"
#include "kernels/split.h"
#include "kernels/strided.h"

namespace motoric::kernels {

/// Elementwise operations that run as one, a stretch at a time, so that what passes between them
/// never leaves L1. Values are numbered: first the operands, then the result of each instruction.
/// The last of them is the formula's result, so with no instructions a formula copies its operand.
struct Formula {
  static constexpr std::size_t max_values = 32;
  static constexpr std::size_t stretch = 512;

  struct Instruction {
    Op op;
    std::array<std::size_t, 3> arguments;
  };

  std::size_t operand_count = 0;
  std::vector<Instruction> instructions;

  std::size_t scratch_size() const { return (operand_count + instructions.size()) * stretch; }

  /// Computes these elements of `out`. The operands all have its shape.
  void evaluate(const Isa& isa, const Strided* operands, Range elements, float* out,
                float* scratch) const noexcept;
};

}  // namespace motoric::kernels
