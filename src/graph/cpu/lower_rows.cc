// Steps that work row by row.

#include "graph/cpu/lower.h"
#include "graph/cpu/share.h"
#include "graph/primitives/all_sum.h"
#include "graph/primitives/reduce.h"

namespace motoric::graph::cpu {

using kernels::Range;

namespace {

// A sum over rows is taken in at most this many parts, whatever the team, so its rounding is too.
constexpr std::size_t max_parts = 16;

kernels::Split split_rows(std::size_t rows) {
  constexpr std::size_t least_rows = 32;
  return {rows, std::min(max_parts, kernels::divide_up(rows, least_rows))};
}

void lower_sum_of_rows(const NodePointer& node, const RowsOperand& x, Lowering& lowering) {
  const Dim width = product(node->shapes[0]);
  const std::size_t partial = lowering.temporary({max_parts, width});
  const std::size_t out = lowering.output({node});

  const auto run = [=, &isa = lowering.store().isa()](const Context& context) {
    const std::size_t columns = width(context.sizes);
    const kernels::Rows sums{context.buffer(partial), columns};
    const kernels::Split parts = split_rows(x.count(context.sizes));
    context.team.for_each(parts.count(), [&](std::size_t part, std::size_t) {
      isa.sum_rows(context.rows(x).from(parts[part].begin), parts[part].size, columns,
                   sums.from(part).data);
    });
    isa.sum_rows({sums.data, sums.stride}, parts.count(), columns, context.buffer(out));
  };
  lowering.emit({"sum of rows", run});
}

/// For a sum over an axis in the middle, which x has last: [matrices, columns, rows].
void lower_sums_of_rows(const NodePointer& node, const Operand& x, Lowering& lowering) {
  const std::size_t out = lowering.output({node});
  const auto run = [=, &isa = lowering.store().isa()](const Context& context) {
    const kernels::Strided all = context.strided(x);
    const std::size_t columns = all.sizes[1];
    share_items(context, all.sizes[0], columns * all.sizes[2], [&](Range matrices, std::size_t) {
      for (std::size_t i = matrices.begin; i < matrices.end(); ++i) {
        isa.sum_rows({all.data + i * all.strides[0], all.strides[2]}, all.sizes[2], columns,
                     context.buffer(out) + i * columns);
      }
    });
  };
  lowering.emit({"sums of rows", run});
}

void lower_reduction(const NodePointer& node, float (*reduce)(const float*, std::size_t),
                     Lowering& lowering) {
  const Dim length = node->inputs[0].dim(-1);
  const RowsOperand x = lowering.rows(node->inputs[0]);
  const std::size_t out = lowering.output({node});

  const auto run = [=](const Context& context) {
    const std::size_t columns = length(context.sizes);
    share_items(context, x.count(context.sizes), columns, [&](Range rows, std::size_t) {
      for (std::size_t row = rows.begin; row < rows.end(); ++row)
        context.buffer(out)[row] = reduce(context.rows(x).from(row).data, columns);
    });
  };
  lowering.emit({node->primitive->name(), run});
}

}  // namespace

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

void lower_layer_norm_gradient(const NodePointer& node, Lowering& lowering) {
  const auto epsilon = static_cast<float>(node->as<LayerNormGradient>()->epsilon);
  const RowsOperand x = lowering.rows(node->inputs[0]);
  const Operand scale = lowering.dense(node->inputs[1]);
  const RowsOperand dy = lowering.rows(node->inputs[2]);
  const std::size_t columns = node->shapes[0].back().fixed();
  const std::size_t partial = lowering.temporary({max_parts, 2, columns});
  const std::array out{lowering.output({node, 0}), lowering.output({node, 1}),
                       lowering.output({node, 2})};

  const auto run = [=, &isa = lowering.store().isa()](const Context& context) {
    const kernels::Rows sums{context.buffer(partial), 2 * columns};
    const kernels::Rows dx{context.buffer(out[0]), columns};
    const kernels::Split parts = split_rows(x.count(context.sizes));
    context.team.for_each(parts.count(), [&](std::size_t part, std::size_t) {
      const auto [first, rows] = parts[part];
      float* const own = sums.from(part).data;
      std::fill_n(own, sums.stride, 0.0F);
      isa.layer_norm_gradient(context.rows(x).from(first), context.rows(dy).from(first), rows,
                              columns, context.data(scale), epsilon, dx.from(first), own,
                              own + columns);
    });
    isa.sum_rows({sums.data, sums.stride}, parts.count(), columns, context.buffer(out[1]));
    isa.sum_rows({sums.data + columns, sums.stride}, parts.count(), columns,
                 context.buffer(out[2]));
  };
  lowering.emit({node->primitive->name(), run});
}

void lower_sum(const NodePointer& node, Lowering& lowering) {
  if (const auto turned = lowering.columns(node->inputs[0]))
    return lower_sum_of_rows(node, *turned, lowering);
  const Dim length = node->inputs[0].dim(-1);
  const Operand place = lowering.strided(node->inputs[0]);
  if (const Layout merged = place.layout.merged();
      merged.shape.size() == 3 && merged.strides[1] == 1 && merged.shape[2] == length) {
    return lower_sums_of_rows(node, {place.buffer, merged}, lowering);
  }
  lower_reduction(node, lowering.store().isa().sum, lowering);
}

void lower_max(const NodePointer& node, Lowering& lowering) {
  lower_reduction(node, lowering.store().isa().max, lowering);
}

void lower_all_sum(const NodePointer& node, Lowering& lowering) {
  const Operand x = lowering.dense(node->inputs[0]);
  const std::size_t out = lowering.output({node});
  const auto run = [=, count = product(node->shapes[0]),
                    exchange = node->as<AllSum>()->exchange](const Context& context) {
    const std::span values(context.buffer(out), count(context.sizes));
    std::copy_n(context.data(x), values.size(), values.begin());
    exchange(values);
  };
  lowering.emit({node->primitive->name(), run});
}

}  // namespace motoric::graph::cpu
