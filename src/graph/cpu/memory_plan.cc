#include "graph/cpu/memory_plan.h"

#include <algorithm>
#include <tuple>

#include "core/error.h"
#include "kernels/split.h"

namespace motoric::graph::cpu {
namespace {

struct Block {
  std::size_t index;
  std::size_t size;
  std::size_t first_step;
  std::size_t last_step;
  std::size_t offset = 0;
};

/// From the largest down, puts each block in the lowest gap among those that it is alive with.
/// Returns the size of them all.
std::size_t place(std::vector<Block>& blocks) {
  std::ranges::sort(blocks, [](const Block& a, const Block& b) {
    return std::tie(b.size, a.index) < std::tie(a.size, b.index);
  });
  std::vector<const Block*> placed;  // by offset
  std::size_t total = 0;
  for (Block& block : blocks) {
    for (const Block* other : placed) {
      if (other->last_step < block.first_step || other->first_step > block.last_step) continue;
      if (block.offset + block.size <= other->offset) break;
      block.offset = std::max(block.offset, other->offset + other->size);
    }
    placed.insert(std::ranges::upper_bound(placed, block.offset, {}, &Block::offset), &block);
    total = std::max(total, block.offset + block.size);
  }
  return total;
}

}  // namespace

std::size_t buffer_size(const Dims& shape, const Sizes& maxima) {
  // So far below overflow that no sum of such sizes can reach it.
  constexpr double most = 0x1p42;
  const Shape sizes = to_shape(shape, maxima);
  if (static_cast<double>(element_count(sizes)) > most) {
    fail(
        "an array of shape {} is larger than any memory; lower the batch, or the settings that "
        "size the inputs, such as a planner's samples",
        format_shape(sizes));
  }
  return kernels::round_up(element_count(sizes), kernels::cache_line_floats);
}

MemoryPlan::MemoryPlan(const Program& program, const Sizes& maxima, std::size_t threads)
    : threads_(threads), offsets_(program.buffers.size() + program.steps.size()) {
  std::vector<Block> blocks;
  for (std::size_t i = 0; i < program.buffers.size(); ++i) {
    const Buffer& buffer = program.buffers[i];
    if (buffer.kind != Buffer::Kind::temporary) continue;
    blocks.push_back({i, buffer_size(buffer.shape, maxima), buffer.first_step, buffer.last_step});
  }
  for (std::size_t i = 0; i < program.steps.size(); ++i) {
    const Step& step = program.steps[i];
    if (step.scratch_size)
      scratch_size_ = std::max(scratch_size_, buffer_size({step.scratch_size(maxima)}, maxima));
    if (!step.body) continue;
    Sizes inner = maxima;
    if (step.tile > 0) inner[tile_axis] = step.tile;
    const MemoryPlan& body =
        bodies_.emplace_back(*step.body, inner, step.has_frame_per_thread ? 1 : threads);
    blocks.push_back({program.buffers.size() + i, frame_count(step) * body.size(), i, i});
  }
  scratch_offset_ = place(blocks);
  size_ = scratch_offset_ + threads * scratch_size_;
  for (const Block& block : blocks) offsets_[block.index] = block.offset;
}

Frame MemoryPlan::make_frame(const Program& program, float* arena, float* weights) const {
  Frame frame{std::vector<float*>(program.buffers.size()), arena + scratch_offset_, scratch_size_,
              std::vector<std::vector<Frame>>(program.steps.size())};
  for (std::size_t i = 0; i < program.buffers.size(); ++i) {
    const Buffer& buffer = program.buffers[i];
    if (buffer.kind == Buffer::Kind::temporary) frame.buffers[i] = arena + offsets_[i];
    if (buffer.kind == Buffer::Kind::constant) frame.buffers[i] = weights + buffer.weight_offset;
  }
  auto body = bodies_.begin();
  for (std::size_t i = 0; i < program.steps.size(); ++i) {
    const Step& step = program.steps[i];
    if (!step.body) continue;
    float* const first = arena + offsets_[program.buffers.size() + i];
    for (std::size_t copy = 0; copy < frame_count(step); ++copy) {
      frame.bodies[i].push_back(body->make_frame(*step.body, first + copy * body->size(), weights));
    }
    ++body;
  }
  return frame;
}

}  // namespace motoric::graph::cpu
