#pragma once

#include "graph/cpu/program.h"

namespace motoric::graph::cpu {

/// Where a program's temporaries lie in an arena, at the largest sizes that it is to run at. Two of
/// them overlap only if no step uses both. Offsets and sizes count floats.
class MemoryPlan {
 public:
  MemoryPlan(const Program& program, const Sizes& maxima, std::size_t threads);

  std::size_t size() const { return size_; }

  /// The given buffers are left for the caller to set.
  Frame make_frame(const Program& program, float* arena, float* weights) const;

 private:
  std::size_t frame_count(const Step& loop) const {
    return loop.has_frame_per_thread ? threads_ : 1;
  }

  std::size_t threads_;
  std::vector<std::size_t> offsets_;  ///< of the buffers, and then of the steps' bodies
  std::vector<MemoryPlan> bodies_;    ///< of the steps that have one
  std::size_t scratch_offset_ = 0;
  std::size_t scratch_size_ = 0;
  std::size_t size_ = 0;
};

/// The floats that a buffer of this shape takes up: whole cache lines.
std::size_t buffer_size(const Dims& shape, const Sizes& maxima);

}  // namespace motoric::graph::cpu
