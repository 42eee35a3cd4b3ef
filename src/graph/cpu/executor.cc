#include "graph/cpu/executor.h"

#include <algorithm>

#include "graph/cpu/memory_plan.h"
#include "kernels/denormals.h"

namespace motoric::graph::cpu {

Executor::Executor(const Executable& executable, const Sizes& maxima, std::size_t threads)
    : executable_(executable), team_(threads) {
  const Program& program = executable.program;
  const MemoryPlan plan(program, maxima, threads);
  std::vector<std::size_t> given_offsets;
  std::size_t size = plan.size();
  for (const Buffer& buffer : program.buffers) {
    if (buffer.kind != Buffer::Kind::given) break;
    given_offsets.push_back(size);
    size += buffer_size(buffer.shape, maxima);
  }

  arena_ = kernels::Memory(size);
  std::fill_n(arena_.data(), size, 0.0F);  // which also spares the first call its page faults
  frame_ = plan.make_frame(program, arena_.data(), executable.weights.data());
  std::ranges::transform(given_offsets, frame_.buffers.begin(),
                         [&](std::size_t offset) { return arena_.data() + offset; });
}

void Executor::run(const Sizes& sizes) noexcept {
  const kernels::FlushDenormals flush;
  executable_.program.run(frame_, sizes, team_);
}

}  // namespace motoric::graph::cpu
