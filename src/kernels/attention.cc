#include "kernels/attention.h"

#include <algorithm>

#include "kernels/split.h"

namespace motoric::kernels {

std::size_t attention_scratch(const Isa& isa, std::size_t keys, std::size_t head_size) {
  return (keys + head_size + attention_margin) * isa.panel_width();
}

void attention(const Isa& isa, const AttentionProblem& problem, Rows scratch, Team& team) noexcept {
  const std::size_t vectors = divide_up(problem.queries, isa.lanes);
  const std::size_t rounds = divide_up(team.size(), problem.groups * problem.heads);
  const Split blocks(vectors,
                     std::max(divide_up(vectors, isa.panel_vectors), std::min(rounds, vectors)));
  const std::size_t out_stride = problem.heads * problem.value_size;

  team.for_each(problem.groups * blocks.count() * problem.heads, [&](std::size_t task,
                                                                     std::size_t thread) {
    const std::size_t head = task % problem.heads;
    const std::size_t group = task / problem.heads / blocks.count();
    const Range block = blocks[task / problem.heads % blocks.count()];
    const std::size_t first = block.begin * isa.lanes;
    isa.attend[block.size - 1]({
        .q = problem.q.tokens(group, head).from(first),
        .k = problem.k.tokens(group, head),
        .v = problem.v.tokens(group, head),
        .out = Rows{problem.out, out_stride}.from(group * problem.queries + first,
                                                  head * problem.value_size),
        .queries = std::min(block.size * isa.lanes, problem.queries - first),
        .keys = problem.keys,
        .key_size = problem.key_size,
        .value_size = problem.value_size,
        .mask = problem.mask.from(group).data,
        .causal_position = problem.causal_position ? std::optional(*problem.causal_position + first)
                                                   : std::nullopt,
        .scratch = scratch.from(thread).data,
    });
  });
}

}  // namespace motoric::kernels
