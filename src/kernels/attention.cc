#include "kernels/attention.h"

#include <algorithm>

#include "kernels/split.h"

namespace motoric::kernels {
namespace {

QueryBlock find_block(const AttentionProblem& problem, std::size_t group, std::size_t head,
                      Range queries, float* scratch) {
  std::optional<std::size_t> position = problem.causal_position;
  if (position) *position += queries.begin;
  return {.q = problem.q.tokens(group, head).from(queries.begin),
          .k = problem.k.tokens(group, head),
          .v = problem.v.tokens(group, head),
          .queries = queries.size,
          .keys = problem.keys,
          .key_size = problem.key_size,
          .value_size = problem.value_size,
          .mask = problem.mask.from(group).data,
          .dropout = problem.dropout.from(0, queries.begin),
          .causal_position = position,
          .scratch = scratch};
}

}  // namespace

std::size_t attention_scratch(const Isa& isa, std::size_t keys, std::size_t head_size) {
  return (keys + head_size) * isa.panel_width();
}

void attention(const Isa& isa, const AttentionProblem& problem, Rows scratch, Team& team) noexcept {
  const std::size_t vectors = divide_up(problem.queries, isa.lanes);
  const std::size_t rounds = divide_up(team.size(), problem.groups * problem.heads);
  const Split blocks(vectors,
                     std::max(divide_up(vectors, isa.panel_vectors), std::min(rounds, vectors)));
  const std::size_t out_stride = problem.heads * problem.value_size;

  team.for_each(
      problem.groups * blocks.count() * problem.heads, [&](std::size_t task, std::size_t thread) {
        const std::size_t head = task % problem.heads;
        const std::size_t group = task / problem.heads / blocks.count();
        const Range block = blocks[task / problem.heads % blocks.count()];
        const std::size_t first = block.begin * isa.lanes;
        const Range queries{first, std::min(block.size * isa.lanes, problem.queries - first)};
        QueryBlock job = find_block(problem, group, head, queries, scratch.from(thread).data);
        job.out = Rows{problem.out, out_stride}.from(group * problem.queries + first,
                                                     head * problem.value_size);
        isa.attend[block.size - 1](job);
      });
}

std::size_t attention_gradient_scratch(const Isa& isa, std::size_t keys, std::size_t head_size) {
  return (2 * keys + std::max(head_size, isa.panel_width())) * isa.panel_width();
}

void attention_gradient(const Isa& isa, const AttentionProblem& problem,
                        const AttentionCotangents& cotangents, Rows scratch, Team& team) noexcept {
  team.for_each(problem.groups * problem.heads, [&](std::size_t task, std::size_t thread) {
    const std::size_t head = task % problem.heads;
    const std::size_t group = task / problem.heads;
    const auto own = [&](float* all, std::size_t tokens, std::size_t size) {
      return Rows{all, problem.heads * size}.from(group * tokens, head * size);
    };
    const Rows dq = own(cotangents.dq, problem.queries, problem.key_size);
    const Rows dk = own(cotangents.dk, problem.keys, problem.key_size);
    const Rows dv = own(cotangents.dv, problem.keys, problem.value_size);
    for (std::size_t key = 0; key < problem.keys; ++key) {
      std::fill_n(dk.from(key).data, problem.key_size, 0.0F);
      std::fill_n(dv.from(key).data, problem.value_size, 0.0F);
    }
    for (std::size_t first = 0; first < problem.queries; first += isa.panel_width()) {
      const Range queries{first, std::min(isa.panel_width(), problem.queries - first)};
      QueryBlock block = find_block(problem, group, head, queries, scratch.from(thread).data);
      // With no mask each query sees some key, so those after the last query have no weight.
      if (block.causal_position && block.mask == nullptr)
        block.keys = std::min(block.keys, *block.causal_position + queries.size);
      isa.attend_gradient[divide_up(queries.size, isa.lanes) - 1](
          {block, cotangents.dout.tokens(group, head).from(first), dq.from(first), dk, dv});
    }
  });
}

}  // namespace motoric::kernels
