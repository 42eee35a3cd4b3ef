// Steps that run a program of their own. Its parameters and results are pointed at the right parts
// of the loop's buffers, so that no turn copies anything.

#include <algorithm>
#include <utility>

#include "graph/cpu/lower.h"
#include "graph/cpu/memory_plan.h"
#include "graph/primitives/loop.h"

namespace motoric::graph::cpu {
namespace {

/// The loop's inputs and then its outputs, as the body's parameters and results.
class Ports {
 public:
  /// The inputs in `sequences`, and the outputs from `first_stacked` on, move along their first
  /// axis.
  Ports(const NodePointer& loop, kernels::Range sequences, std::size_t first_stacked,
        Lowering& lowering) {
    const auto stride_of = [](const Dims& shape) { return product(without_axis(shape, 0)); };
    for (const Value& input : loop->inputs) {
      const bool moves = ports_.size() >= sequences.begin && ports_.size() < sequences.end();
      ports_.push_back({lowering.dense(input), moves ? stride_of(input.shape()) : 0});
    }
    for (std::size_t i = 0; i < loop->shapes.size(); ++i) {
      ports_.push_back(
          {{lowering.output({loop, i})}, i >= first_stacked ? stride_of(loop->shapes[i]) : 0});
    }
  }

  void point(Frame& body, std::size_t row, const Context& context) const {
    for (std::size_t i = 0; i < ports_.size(); ++i) {
      const auto& [operand, stride] = ports_[i];
      body.buffers[i] = const_cast<float*>(context.data(operand)) + row * stride(context.sizes);
    }
  }

  std::size_t row_size(std::size_t port, const Context& context) const {
    return ports_[port].stride(context.sizes);
  }

 private:
  struct Port {
    Operand operand;
    Dim stride;
  };
  std::vector<Port> ports_;
};

/// As many items as keep the body's temporaries within L2, in whole tiles of rows if they can.
std::size_t choose_tile(const Program& body) {
  constexpr std::size_t budget = 128 << 10;  // floats
  constexpr std::size_t step = kernels::max_tile_rows;
  Sizes sizes;
  sizes.fill(1);
  const std::size_t for_one = MemoryPlan(body, sizes, 1).size();
  sizes[tile_axis] += step;
  const std::size_t per_item = (MemoryPlan(body, sizes, 1).size() - for_one) / step + 1;
  const std::size_t items = std::max<std::size_t>(budget / per_item, 1);
  return items < step ? items : items / step * step;
}

/// Copies the wanted rows together.
void gather_wanted(std::span<const float> wanted, kernels::ConstRows rows, float* gathered) {
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i] != 0) gathered = std::copy_n(rows.from(i).data, rows.stride, gathered);
  }
}

/// Moves `count` rows from the front to the wanted places, and repeats each up to the next.
void spread_wanted(std::span<const float> wanted, std::size_t count, kernels::Rows rows) {
  for (std::size_t i = wanted.size(); i-- > 0;) {
    if (count == 0) std::fill_n(rows.from(i).data, rows.stride, 0.0F);
    if (count > 0 && count - 1 != i)
      std::copy_n(rows.from(count - 1).data, rows.stride, rows.from(i).data);
    if (wanted[i] != 0) --count;
  }
}

void lower_map_where(const NodePointer& node, Lowering& lowering) {
  const Map& map = *node->as<Map>();
  const Ports ports(node, {0, map.sequences}, 0, lowering);
  std::vector<std::size_t> gathered(map.sequences);
  for (std::size_t i = 0; i < gathered.size(); ++i)
    gathered[i] = lowering.temporary(node->inputs[i].shape());
  const std::size_t items = node->inputs[0].dim(0).fixed();
  const std::size_t first_result = node->inputs.size();
  const std::size_t results = node->shapes.size();
  const auto body = std::make_shared<const Program>(lower(map.body, lowering.store()));

  const auto run = [=](const Context& context) {
    Frame& frame = context.frame.bodies[context.step][0];
    ports.point(frame, 0, context);
    const std::span<const float> wanted(frame.buffers[0], items);
    for (std::size_t i = 0; i < gathered.size(); ++i) {
      float* const place = context.buffer(gathered[i]);
      gather_wanted(wanted, {std::exchange(frame.buffers[i], place), ports.row_size(i, context)},
                    place);
    }
    Sizes sizes = context.sizes;
    sizes[tile_axis] = items - static_cast<std::size_t>(std::ranges::count(wanted, 0.0F));
    if (sizes[tile_axis] > 0) body->run(frame, sizes, context.team);
    for (std::size_t i = first_result; i < first_result + results; ++i)
      spread_wanted(wanted, sizes[tile_axis], {frame.buffers[i], ports.row_size(i, context)});
  };
  lowering.emit({.name = map.name(), .run = run, .body = body, .tile = items});
}

}  // namespace

void lower_scan(const NodePointer& node, Lowering& lowering) {
  const Scan& scan = *node->as<Scan>();
  const bool is_forwards = scan.direction == Direction::forwards;
  const Ports ports(node, {scan.carries, scan.sequences}, scan.carries, lowering);
  std::vector<std::size_t> spares(scan.carries);
  for (std::size_t i = 0; i < spares.size(); ++i) spares[i] = lowering.temporary(node->shapes[i]);
  const std::size_t first_result = node->inputs.size();
  const Dim length = node->inputs[scan.carries].dim(0);
  const Values& parameters = scan.body.parameters;
  const Values shared(parameters.begin() + scan.carries + scan.sequences, parameters.end());
  const auto body = std::make_shared<const Program>(lower(scan.body, lowering.store(), shared));

  const auto run = [=](const Context& context) {
    Frame& frame = context.frame.bodies[context.step][0];
    const std::size_t turns = length(context.sizes);
    for (std::size_t turn = 0; turn < turns; ++turn) {
      ports.point(frame, is_forwards ? turn : turns - 1 - turn, context);
      // A carry alternates between its output and a spare, so that the last turn ends in the
      // output.
      for (std::size_t i = 0; i < spares.size(); ++i) {
        float* previous = context.buffer(spares[i]);
        float*& next = frame.buffers[first_result + i];
        if ((turns - turn) % 2 == 0) std::swap(previous, next);
        if (turn > 0) frame.buffers[i] = previous;
      }
      body->run(frame, context.sizes, context.team, turn > 0);
    }
  };
  lowering.emit({.name = scan.name(), .run = run, .body = body});
}

void lower_map(const NodePointer& node, Lowering& lowering) {
  const Map& map = *node->as<Map>();
  if (map.skips) return lower_map_where(node, lowering);
  const Ports ports(node, {0, map.sequences}, 0, lowering);
  const Dim count = node->inputs[0].dim(0);
  const auto body = std::make_shared<const Program>(lower(map.body, lowering.store()));
  const std::size_t tile = choose_tile(*body);

  const auto run = [=](const Context& context) {
    const std::size_t items = count(context.sizes);
    const std::size_t fewest =
        kernels::round_up(kernels::divide_up(items, tile), context.team.size());
    const kernels::Split tiles(items, std::min(items, fewest));
    context.team.for_each(tiles.count(), [&](std::size_t task, std::size_t thread) {
      Frame& frame = context.frame.bodies[context.step][thread];
      ports.point(frame, tiles[task].begin, context);
      Sizes sizes = context.sizes;
      sizes[tile_axis] = tiles[task].size;
      body->run(frame, sizes, kernels::Team::solo());
    });
  };
  lowering.emit(
      {.name = map.name(), .run = run, .body = body, .tile = tile, .has_frame_per_thread = true});
}

}  // namespace motoric::graph::cpu
