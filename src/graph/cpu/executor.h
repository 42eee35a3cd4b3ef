#pragma once

#include "graph/cpu/program.h"

namespace motoric::graph::cpu {

/// All that changes while an executable runs: one arena, which holds the arguments and results too,
/// and a team of threads. The executable must outlive it.
class Executor {
 public:
  Executor(const Executable& executable, const Sizes& maxima, std::size_t threads);
  /// Borrows a team. `places` may hold, for each parameter and then each result, memory of the
  /// caller's that serves in the arena's stead.
  Executor(const Executable& executable, const Sizes& maxima, kernels::Team& team,
           std::span<float* const> places);

  /// Dense at the sizes of each call, and zero at first. A call leaves its arguments as they are.
  float* argument(std::size_t index) const { return frame_.buffers[index]; }
  const float* result(std::size_t index) const {
    return frame_.buffers[executable_.parameter_count + index];
  }

  /// No size may be zero, or above its maximum.
  void run(const Sizes& sizes) noexcept;

 private:
  void lay_out(const Sizes& maxima, std::span<float* const> places);

  const Executable& executable_;
  kernels::Team own_team_;
  kernels::Team& team_;
  kernels::Memory arena_;
  Frame frame_;
};

}  // namespace motoric::graph::cpu
