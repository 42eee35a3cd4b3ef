// Steps that work row by row.

#include "graph/cpu/lower.h"
#include "graph/cpu/share.h"

#include "graph/primitives/reduce.h"

namespace motoric::graph::cpu {

using kernels::Range;

void lower_layer_norm(const NodePointer& node, Lowering& lowering) {
  const LayerNorm& norm = *node->as<LayerNorm>();
  const RowsOperand x = lowering.rows(node->inputs[0]);
  const Operand scale = lowering.dense(node->inputs[1]);
  const Operand bias = lowering.dense(node->inputs[2]);
  const std::size_t columns = node->shapes[0].back().fixed();
  const std::size_t out = lowering.output({node});

  const auto run = [=, &isa = lowering.store().isa()](const Context& context) {
    share_items(context, x.count(context.sizes), columns, [&](Range rows, std::size_t) {
      const kernels::Rows block = kernels::Rows{context.buffer(out), columns}.from(rows.begin);
      isa.layer_norm(context.rows(x).from(rows.begin), rows.size, columns, context.data(scale),
                     context.data(bias), static_cast<float>(norm.epsilon), block);
      isa.activate_with(norm.activation.op, block, rows.size, columns);
    });
  };
  lowering.emit({norm.name(), run});
}

void lower_sum(const NodePointer& node, Lowering& lowering) {
  const RowsOperand x = lowering.rows(node->inputs[0]);
  const Dim length = node->inputs[0].dim(-1);
  const std::size_t out = lowering.output({node});

  const auto run = [=, &isa = lowering.store().isa()](const Context& context) {
    const std::size_t columns = length(context.sizes);
    share_items(context, x.count(context.sizes), columns, [&](Range rows, std::size_t) {
      for (std::size_t row = rows.begin; row < rows.end(); ++row) {
        context.buffer(out)[row] = isa.sum(context.rows(x).from(row).data, columns);
      }
    });
  };
  lowering.emit({node->primitive->name(), run});
}

}  // namespace motoric::graph::cpu
