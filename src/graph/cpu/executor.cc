#include "graph/cpu/executor.h"

#include <algorithm>

#include "graph/cpu/memory_plan.h"
#include "kernels/denormals.h"

namespace motoric::graph::cpu {

Executor::Executor(const Executable& executable, const Sizes& maxima, std::size_t threads)
    : executable_(executable), own_team_(threads), team_(own_team_) {
  lay_out(maxima, {});
}

Executor::Executor(const Executable& executable, const Sizes& maxima, kernels::Team& team,
                   std::span<float* const> places)
    : executable_(executable), own_team_(1), team_(team) {
  lay_out(maxima, places);
}

void Executor::lay_out(const Sizes& maxima, std::span<float* const> places) {
  const Program& program = executable_.program;
  const MemoryPlan plan(program, maxima, team_.size());
  const auto is_outside = [&](std::size_t i) { return i < places.size() && places[i] != nullptr; };
  std::vector<std::size_t> offsets;  // of the given buffers
  std::size_t size = plan.size();
  for (const Buffer& buffer : program.buffers) {
    if (buffer.kind != Buffer::Kind::given) break;
    offsets.push_back(size);
    if (!is_outside(offsets.size() - 1)) size += buffer_size(buffer.shape, maxima);
  }

  arena_ = kernels::Memory(size);
  std::fill_n(arena_.data(), size, 0.0F);  // which also spares the first call its page faults
  frame_ = plan.make_frame(program, arena_.data(), executable_.weights.data());
  for (std::size_t i = 0; i < offsets.size(); ++i)
    frame_.buffers[i] = is_outside(i) ? places[i] : arena_.data() + offsets[i];
}

void Executor::run(const Sizes& sizes) noexcept {
  const kernels::FlushDenormals flush;
  executable_.program.run(frame_, sizes, team_);
}

}  // namespace motoric::graph::cpu
