// Steps that read strided operands element by element.

#include "graph/cpu/lower.h"
#include "graph/cpu/share.h"
#include "graph/primitives/elementwise.h"
#include "graph/primitives/rearrange.h"

namespace motoric::graph::cpu {

using kernels::Range;

Step formula_step(std::string name, const kernels::Formula& formula, std::vector<Operand> operands,
                  std::size_t out, const kernels::Isa& isa) {
  const Dim count = product(operands[0].layout.shape);
  for (Operand& operand : operands) operand.layout = operand.layout.merged();
  const auto run = [=, &isa](const Context& context) {
    std::array<kernels::Strided, kernels::Formula::max_values> arrays;
    for (std::size_t i = 0; i < operands.size(); ++i) arrays[i] = context.strided(operands[i]);
    share_items(context, count(context.sizes), 1, [&](Range elements, std::size_t thread) {
      formula.evaluate(isa, arrays.data(), elements, context.buffer(out), context.scratch(thread));
    });
  };
  return {std::move(name), run, [size = formula.scratch_size()](const Sizes&) { return size; }};
}

void lower_fused(const NodePointer& node, Lowering& lowering) {
  const Fused& fused = *node->as<Fused>();
  std::vector<Operand> operands;
  for (const Value& input : node->inputs) {
    const Operand place = lowering.strided(input);
    operands.push_back({place.buffer, place.layout.broadcast(node->shapes[0])});
  }
  lowering.emit(formula_step(fused.name(), fused.formula, operands, lowering.output({node}),
                             lowering.store().isa()));
}

void lower_concatenate(const NodePointer& node, Lowering& lowering) {
  // Seen as matrices that part at the axis, the inputs lie side by side in the output.
  const std::size_t axis = node->as<Concatenate>()->axis;
  const auto width_of = [&](const Dims& shape) {
    return product({shape.begin() + axis, shape.end()});
  };
  struct Part {
    Operand operand;
    Dim width;
  };
  std::vector<Part> parts;
  for (const Value& input : node->inputs) {
    const Operand place = lowering.strided(input);
    parts.push_back({{place.buffer, place.layout.merged()}, width_of(input.shape())});
  }
  const Dim width = width_of(node->shapes[0]);
  const Dim height = product(node->shapes[0]).divided_by(width).value();
  const std::size_t out = lowering.output({node});

  const auto run = [=](const Context& context) {
    const std::size_t stride = width(context.sizes);
    share_items(context, height(context.sizes), stride, [&](Range rows, std::size_t) {
      float* corner = context.buffer(out);
      for (const Part& part : parts) {
        const std::size_t columns = part.width(context.sizes);
        const kernels::Strided array = context.strided(part.operand);
        kernels::Cursor(array, rows.begin * columns)
            .read({corner + rows.begin * stride, stride}, rows.size, columns);
        corner += columns;
      }
    });
  };
  lowering.emit({node->primitive->name(), run});
}

}  // namespace motoric::graph::cpu
