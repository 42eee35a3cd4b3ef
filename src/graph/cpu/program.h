#pragma once

// A function as the processor runs it: a list of kernel calls over numbered buffers. A program
// never changes, and knows no addresses; those are in a Frame, of which each runner has its own.

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "graph/layout.h"
#include "graph/precision.h"
#include "kernels/memory.h"
#include "kernels/rows.h"
#include "kernels/team.h"

namespace motoric::kernels {
struct Isa;
}

namespace motoric::graph::cpu {

/// Where a program's buffers are.
struct Frame {
  std::vector<float*> buffers;
  float* scratch = nullptr;
  std::size_t scratch_size = 0;            ///< for each thread
  std::vector<std::vector<Frame>> bodies;  ///< of each step that is a loop: one, or one a thread
};

/// A value, as a step finds it.
struct Operand {
  std::size_t buffer;
  Layout layout;
};

/// Rows of contiguous floats.
struct RowsOperand {
  Operand operand;
  Dim count;
  Dim stride;
};

/// What a step runs with.
struct Context {
  Frame& frame;
  const Sizes& sizes;
  kernels::Team& team;
  std::size_t step = 0;

  float* buffer(std::size_t index) const { return frame.buffers[index]; }
  float* scratch(std::size_t thread) const { return frame.scratch + thread * frame.scratch_size; }

  kernels::Rows all_scratch() const { return {frame.scratch, frame.scratch_size}; }

  const float* data(const Operand& x) const { return x.layout.first(buffer(x.buffer), sizes); }
  kernels::Strided strided(const Operand& x) const {
    return x.layout.locate(buffer(x.buffer), sizes);
  }
  kernels::ConstRows rows(const RowsOperand& x) const { return {data(x.operand), x.stride(sizes)}; }
};

struct Program;

struct Step {
  std::string name;
  /// Never allocates, locks or throws.
  std::function<void(const Context&)> run;
  /// The floats that it needs for each thread, if any.
  std::function<std::size_t(const Sizes& maxima)> scratch_size;
  std::shared_ptr<const Program> body;
  /// If not zero, the body takes at most this many items at a time.
  std::size_t tile = 0;
  /// Each thread runs the body by itself. Otherwise the team shares each of its steps.
  bool has_frame_per_thread = false;
  /// In a scan's body: what it leaves in the first turn serves all the others.
  bool is_invariant = false;
};

struct Buffer {
  enum class Kind {
    given,      ///< a parameter or result, whose place the caller sets
    constant,   ///< among the weights
    temporary,  ///< in the arena, from `first_step` to `last_step`
  };

  Kind kind;
  Dims shape;
  std::size_t weight_offset = 0;
  std::size_t first_step = 0;
  std::size_t last_step = 0;
};

struct Program {
  /// The parameters come first, and then the results. All of those are dense.
  std::vector<Buffer> buffers;
  std::vector<Step> steps;

  void run(Frame& frame, const Sizes& sizes, kernels::Team& team,
           bool is_later_turn = false) const noexcept;
  std::vector<std::string> step_names() const;

  /// What does not depend on the clock, and shows a lost fusion. A loop's body counts once.
  struct Size {
    std::size_t steps = 0;
    std::size_t temporary_bytes = 0;  ///< of all the buffers, where each named axis has size 1
  };
  Size size() const;
};

/// A program with its weights, which are folded and packed.
struct Executable {
  Program program;
  kernels::Memory weights;
  std::size_t parameter_count = 0;
  const kernels::Isa* isa = nullptr;
  std::size_t weight_bytes = 0;
  double operations = 0;  ///< as `count_operations` has them
};

/// Optimises a function, turns it into steps, and loads its weights one at a time.
Executable compile(const Function& function, const kernels::Isa& isa,
                   Precision precision = Precision::float32);
/// For the fastest instruction set that this processor has.
Executable compile(const Function& function);

}  // namespace motoric::graph::cpu
