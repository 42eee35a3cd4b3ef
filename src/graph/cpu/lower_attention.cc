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

/// What an attention and its gradient both read.
class AttentionOperands {
 public:
  AttentionOperands(const Attention& attention, std::span<const Value> inputs, Lowering& lowering)
      : q_(find_heads(inputs[0], lowering)),
        k_(find_heads(inputs[1], lowering)),
        v_(find_heads(inputs[2], lowering)),
        key_size_(inputs[1].dim(3).fixed()),
        value_size_(inputs[2].dim(3).fixed()),
        causal_position_(attention.causal_position) {
    if (attention.has_mask) mask_ = lowering.rows(inputs[Attention::mask_input]);
    if (attention.has_dropout) dropout_ = lowering.rows(inputs[attention.dropout_input()]);
  }

  std::size_t keys(const Sizes& sizes) const { return k_.layout.shape[1](sizes); }
  std::size_t head_size() const { return std::max(key_size_, value_size_); }

  kernels::AttentionProblem problem(const Context& context, float* out = nullptr) const {
    const Dims& shape = q_.layout.shape;
    return {.groups = shape[0](context.sizes),
            .heads = shape[2](context.sizes),
            .queries = shape[1](context.sizes),
            .keys = keys(context.sizes),
            .key_size = key_size_,
            .value_size = value_size_,
            .q = locate(q_, context),
            .k = locate(k_, context),
            .v = locate(v_, context),
            .mask = mask_ ? context.rows(*mask_) : kernels::ConstRows{},
            .dropout = dropout_ ? context.rows(*dropout_) : kernels::ConstRows{},
            .causal_position = causal_position_,
            .out = out};
  }

 private:
  Operand q_;
  Operand k_;
  Operand v_;
  std::size_t key_size_;
  std::size_t value_size_;
  std::optional<RowsOperand> mask_;
  std::optional<RowsOperand> dropout_;
  std::optional<std::size_t> causal_position_;
};

}  // namespace

void lower_attention(const NodePointer& node, Lowering& lowering) {
  const AttentionOperands operands(*node->as<Attention>(), node->inputs, lowering);
  const std::size_t out = lowering.output({node});
  const kernels::Isa& isa = lowering.store().isa();

  const auto run = [=, &isa](const Context& context) {
    kernels::attention(isa, operands.problem(context, context.buffer(out)), context.all_scratch(),
                       context.team);
  };
  const auto scratch_size = [=, &isa](const Sizes& maxima) {
    return kernels::attention_scratch(isa, operands.keys(maxima), operands.head_size());
  };
  lowering.emit({node->primitive->name(), run, scratch_size});
}

void lower_attention_gradient(const NodePointer& node, Lowering& lowering) {
  const AttentionOperands operands(node->as<AttentionGradient>()->attention,
                                   {node->inputs.begin(), node->inputs.end() - 1}, lowering);
  const Operand dout = find_heads(node->inputs.back(), lowering);
  const std::array out{lowering.output({node, 0}), lowering.output({node, 1}),
                       lowering.output({node, 2})};
  const kernels::Isa& isa = lowering.store().isa();

  const auto run = [=, &isa](const Context& context) {
    kernels::attention_gradient(isa, operands.problem(context),
                                {locate(dout, context), context.buffer(out[0]),
                                 context.buffer(out[1]), context.buffer(out[2])},
                                context.all_scratch(), context.team);
  };
  const auto scratch_size = [=, &isa](const Sizes& maxima) {
    return kernels::attention_gradient_scratch(isa, operands.keys(maxima), operands.head_size());
  };
  lowering.emit({node->primitive->name(), run, scratch_size});
}

}  // namespace motoric::graph::cpu
