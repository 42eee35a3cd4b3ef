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

// Heads go abreast only while the keys of each are at most this many floats, so that all stay in
// L2.
constexpr std::size_t most_abreast = 2560;

/// Whether a head in each lane is faster than a query in each. Turning the keys and values costs as
/// much as a few more queries; but a gradient or a causal mask takes a third less.
bool goes_abreast(const Isa& isa, const AttentionProblem& problem, bool is_gradient) {
  const auto [smaller, larger] = std::minmax(problem.key_size, problem.value_size);
  if (problem.mask.data != nullptr || 2 * smaller < isa.lanes ||
      problem.keys * larger > most_abreast)
    return false;
  const std::size_t heads = problem.groups * problem.heads;
  const std::size_t thirds = is_gradient || problem.causal_position ? 2 : 3;
  return thirds * round_up(heads, isa.lanes) * (problem.queries + 3) <
         3 * heads * round_up(problem.queries, isa.lanes);
}

/// For `copies` of the keys and values, and of a block's arrays.
std::size_t abreast_scratch(const Isa& isa, std::size_t keys, std::size_t head_size,
                            std::size_t copies) {
  keys = std::min(keys, most_abreast / head_size);
  return copies * (2 * keys * head_size * isa.lanes + (keys + head_size) * isa.panel_width());
}

}  // namespace

std::size_t attention_scratch(const Isa& isa, std::size_t keys, std::size_t head_size) {
  return std::max((keys + head_size) * isa.panel_width(), abreast_scratch(isa, keys, head_size, 1));
}

void attention(const Isa& isa, const AttentionProblem& problem, Rows scratch, Team& team) noexcept {
  if (goes_abreast(isa, problem, false)) {
    return team.for_each(divide_up(problem.groups * problem.heads, isa.lanes),
                         [&](std::size_t task, std::size_t thread) {
                           isa.attend_abreast(problem, task * isa.lanes, scratch.from(thread).data);
                         });
  }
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
  return std::max((2 * keys + std::max(head_size, isa.panel_width())) * isa.panel_width(),
                  abreast_scratch(isa, keys, head_size, 2));
}

void attention_gradient(const Isa& isa, const AttentionProblem& problem,
                        const AttentionCotangents& cotangents, Rows scratch, Team& team) noexcept {
  if (goes_abreast(isa, problem, true)) {
    return team.for_each(divide_up(problem.groups * problem.heads, isa.lanes),
                         [&](std::size_t task, std::size_t thread) {
                           isa.attend_abreast_gradient(problem, cotangents, task * isa.lanes,
                                                       scratch.from(thread).data);
                         });
  }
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
