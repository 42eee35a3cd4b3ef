// Steps that run a program of their own. Its parameters and results are pointed at the right parts
// of the loop's buffers, so that no turn copies anything.

#include "graph/cpu/lower.h"
#include "graph/primitives/loop.h"

namespace motoric::graph::cpu {

void lower_scan(const NodePointer& node, Lowering& lowering) {
  const Scan& scan = *node->as<Scan>();
  const std::size_t carries = scan.carries;
  struct Port {
    Operand operand;
    Dim advance;  ///< from one turn to the next
  };
  std::vector<Port> ports;  // one for each of the body's parameters and results
  for (std::size_t i = 0; i < node->inputs.size(); ++i) {
    const bool is_sequence = i >= carries && i < carries + scan.sequences;
    ports.push_back({lowering.dense(node->inputs[i]),
                     is_sequence ? product(scan.body.parameters[i].shape()) : 0});
  }
  const std::size_t first_result = ports.size();
  std::vector<std::size_t> spares;
  for (std::size_t i = 0; i < node->shapes.size(); ++i) {
    ports.push_back(
        {{lowering.output({node, i})}, i < carries ? 0 : product(scan.body.results[i].shape())});
    if (i < carries) spares.push_back(lowering.temporary(node->shapes[i]));
  }
  const Dim length = node->inputs[carries].dim(0);
  const auto body = std::make_shared<const Program>(lower(scan.body, lowering.store()));

  const auto run = [=](const Context& context) {
    Frame& frame = context.frame.bodies[context.step];
    const std::size_t turns = length(context.sizes);
    for (std::size_t turn = 0; turn < turns; ++turn) {
      for (std::size_t i = 0; i < ports.size(); ++i) {
        const float* const start = context.data(ports[i].operand);
        frame.buffers[i] = const_cast<float*>(start) + turn * ports[i].advance(context.sizes);
      }
      // A carry alternates between its output and a spare, so that the last turn ends in the
      // output.
      for (std::size_t i = 0; i < carries; ++i) {
        float* previous = context.buffer(spares[i]);
        float*& next = frame.buffers[first_result + i];
        if ((turns - turn) % 2 == 0) std::swap(previous, next);
        if (turn > 0) frame.buffers[i] = previous;
      }
      body->run(frame, context.sizes, context.team);
    }
  };
  lowering.emit({.name = scan.name(), .run = run, .body = body});
}

}  // namespace motoric::graph::cpu
