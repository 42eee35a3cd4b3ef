#pragma once

#include <algorithm>

#include "graph/cpu/program.h"
#include "kernels/split.h"

namespace motoric::graph::cpu {

/// For a cheap pass over `count` items of `item_size` floats: calls `task(range, thread)` on runs
/// of them that stay in L1, and are long enough to be worth handing to another core.
template <class Task>
void share_items(const Context& context, std::size_t count, std::size_t item_size,
                 const Task& task) {
  constexpr std::size_t run_size = 4096;
  if (count * item_size <= run_size) return task(kernels::Range{0, count}, 0);
  const std::size_t run = std::max<std::size_t>(1, run_size / item_size);
  context.team.for_each(kernels::divide_up(count, run), [&](std::size_t index, std::size_t thread) {
    task(kernels::Range{index * run, std::min(run, count - index * run)}, thread);
  });
}

}  // namespace motoric::graph::cpu
