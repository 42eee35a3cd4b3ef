#include "graph/cpu/lower.h"
#include "graph/primitives/attention.h"
#include "kernels/attention.h"

namespace motoric::graph::cpu {
namespace {

/// x [groups, tokens, heads, size], with its last axis contiguous.
Operand find_heads(const Value& x, Lowering& lowering) {
  const Operand place = lowering.strided(x);
  return place.layout.strides.back() == 1 ? place : lowering.dense(x);
}

kernels::Heads locate(const Operand& x, const Context& context) {
  const Dims& strides = x.layout.strides;
  return {context.data(x), strides[0](context.sizes), strides[1](context.sizes),
          strides[2](context.sizes)};
}

}  // namespace

void lower_attention(const NodePointer& node, Lowering& lowering) {
  const Attention& attention = *node->as<Attention>();
  const Operand q = find_heads(node->inputs[0], lowering);
  const Operand k = find_heads(node->inputs[1], lowering);
  const Operand v = find_heads(node->inputs[2], lowering);
  std::optional<RowsOperand> mask;
  if (node->inputs.size() > 3) mask = lowering.rows(node->inputs[3]);
  const std::size_t out = lowering.output({node});
  const Dim keys = k.layout.shape[1];
  const std::size_t key_size = k.layout.shape[3].fixed();
  const std::size_t value_size = v.layout.shape[3].fixed();
  const kernels::Isa& isa = lowering.store().isa();

  const auto run = [=, &isa, causal_position = attention.causal_position](const Context& context) {
    const Dims& shape = q.layout.shape;
    kernels::attention(isa,
                       {.groups = shape[0](context.sizes),
                        .heads = shape[2](context.sizes),
                        .queries = shape[1](context.sizes),
                        .keys = keys(context.sizes),
                        .key_size = key_size,
                        .value_size = value_size,
                        .q = locate(q, context),
                        .k = locate(k, context),
                        .v = locate(v, context),
                        .mask = mask ? context.rows(*mask) : kernels::ConstRows{},
                        .causal_position = causal_position,
                        .out = context.buffer(out)},
                       context.all_scratch(), context.team);
  };
  lowering.emit({attention.name(), run, [=, &isa](const Sizes& maxima) {
                   return kernels::attention_scratch(isa, keys(maxima),
                                                     std::max(key_size, value_size));
                 }});
}

}  // namespace motoric::graph::cpu
