#pragma once

#include "graph/cpu/program.h"

namespace motoric::graph::cpu {

/// All that changes while an executable runs: one arena, which holds the arguments and results too,
/// and a team of threads. The executable must outlive it.
class Executor {
 public:
  Executor(const Executable& executable, const Sizes& maxima, std::size_t threads);

  /// Dense at the sizes of each call, and zero at first. A call leaves its arguments as they are.
  float* argument(std::size_t index) const { return frame_.buffers[index]; }
  const float* result(std::size_t index) const {
    return frame_.buffers[executable_.parameter_count + index];
  }

  /// No size may be zero, or above its maximum.
  void run(const Sizes& sizes) noexcept;

 private:
  const Executable& executable_;
  kernels::Memory arena_;
  Frame frame_;
  kernels::Team team_;
};

}  // namespace motoric::graph::cpu
