#include "graph/cpu/lower.h"

#include <algorithm>

#include "core/error.h"
#include "graph/cpu/schedule.h"
#include "graph/primitives/all_sum.h"
#include "graph/primitives/attention.h"
#include "graph/primitives/loop.h"
#include "graph/primitives/matmul.h"
#include "graph/primitives/rearrange.h"
#include "graph/primitives/reduce.h"
#include "graph/primitives/select.h"
#include "graph/primitives/source.h"
#include "graph/primitives/window.h"
#include "kernels/transpose.h"

namespace motoric::graph::cpu {
namespace {

void lower_view(const NodePointer& node, Lowering& lowering) {
  const View& view = *node->as<View>();
  Operand input = lowering.strided(node->inputs[0]);
  if (!view.view(input.layout)) input = lowering.dense(node->inputs[0]);
  lowering.alias({node}, {input.buffer, view.view(input.layout).value()});
}

void lower_node(const NodePointer& node, Lowering& lowering) {
  if (node->as<AllSum>()) return lower_all_sum(node, lowering);
  if (node->as<Attention>()) return lower_attention(node, lowering);
  if (node->as<AttentionGradient>()) return lower_attention_gradient(node, lowering);
  if (node->as<Concatenate>()) return lower_concatenate(node, lowering);
  if (node->as<Fused>()) return lower_fused(node, lowering);
  if (node->as<ImageGradient>()) return lower_image_gradient(node, lowering);
  if (node->as<Iota>()) return lower_iota(node, lowering);
  if (node->as<KernelGradient>()) return lower_kernel_gradient(node, lowering);
  if (node->as<LayerNorm>()) return lower_layer_norm(node, lowering);
  if (node->as<LayerNormGradient>()) return lower_layer_norm_gradient(node, lowering);
  if (node->as<Map>()) return lower_map(node, lowering);
  if (node->as<MatMul>()) return lower_matmul(node, lowering);
  if (node->as<Max>()) return lower_max(node, lowering);
  if (node->as<MaxPool>()) return lower_max_pool(node, lowering);
  if (node->as<MaxPoolGradient>()) return lower_max_pool_gradient(node, lowering);
  if (node->as<Scan>()) return lower_scan(node, lowering);
  if (node->as<StackedProducts>()) return lower_stacked_products(node, lowering);
  if (node->as<Sum>()) return lower_sum(node, lowering);
  if (node->as<Take>()) return lower_take(node, lowering);
  if (node->as<TakeGradient>()) return lower_take_gradient(node, lowering);
  if (node->as<TopK>()) return lower_top_k(node, lowering);
  if (node->as<View>()) return lower_view(node, lowering);
  fail("{} has no kernel for the CPU", node->primitive->name());
}

}  // namespace

Program lower(const Function& function, WeightStore& store, const Values& invariants) {
  Lowering lowering(function, store, invariants);
  for (const NodePointer& node : schedule(function)) lower_node(node, lowering);
  return std::move(lowering).finish();
}

Lowering::Lowering(const Function& function, WeightStore& store, Values invariants)
    : function_(function), store_(store), invariants_(std::move(invariants)) {
  for (const Value& x : function.parameters) {
    places_[x] = {add_buffer({Buffer::Kind::given, x.shape()}), Layout::dense(x.shape())};
  }
  for (Value y : function.results) {
    const std::size_t buffer = add_buffer({Buffer::Kind::given, y.shape()});
    while (y.node->as<Reshape>() != nullptr) y = Value(y.node->inputs[0]);
    result_buffers_.try_emplace(y, buffer);
  }
}

std::size_t Lowering::add_buffer(Buffer buffer) {
  buffer.first_step = buffer.last_step = program_.steps.size();
  program_.buffers.push_back(std::move(buffer));
  return program_.buffers.size() - 1;
}

Operand Lowering::strided(const Value& x) {
  if (!places_.contains(x)) {
    if (!x.node->is_constant)
      fail("a result depends on a parameter that its function does not have");
    places_[x] = {add_buffer({Buffer::Kind::constant, x.shape(), store_.place_dense(x)}),
                  Layout::dense(x.shape())};
  }
  in_use_.push_back(places_[x].buffer);
  return places_[x];
}

Operand Lowering::dense(const Value& x) {
  if (const Operand place = strided(x); !place.layout.is_dense()) {
    places_[x] = {temporary(x.shape()), Layout::dense(x.shape())};
    copy(place, places_[x].buffer);
  }
  return strided(x);
}

RowsOperand Lowering::rows(const Value& x) {
  const Dims shape{product(without_axis(x.shape(), -1)), x.dim(-1)};
  const Operand place = strided(x);
  const std::optional<Layout> matrix = place.layout.reshaped(shape);
  if (matrix && (matrix->strides[1] == 1 || shape[1] == 1))
    return {place, shape[0], matrix->strides[0]};
  return {dense(x), shape[0], shape[1]};
}

std::optional<RowsOperand> Lowering::columns(const Value& x) {
  const Operand place = strided(x);
  const std::optional<Layout> matrix =
      place.layout.reshaped({product(without_axis(x.shape(), -1)), x.dim(-1)});
  if (!matrix || matrix->strides[0] != 1 || matrix->strides[1] == 1 || matrix->shape[0] == 1)
    return std::nullopt;
  return RowsOperand{place, x.dim(-1), matrix->strides[1]};
}

std::size_t Lowering::packed(const Value& matrix, Packed packing) {
  return add_buffer(
      {Buffer::Kind::constant, matrix.shape(), store_.place_packed(matrix, std::move(packing))});
}

std::size_t Lowering::output(const Value& y) {
  const auto result = result_buffers_.find(y);
  const std::size_t buffer =
      result != result_buffers_.end() ? result->second : temporary(y.shape());
  places_[y] = {buffer, Layout::dense(y.shape())};
  return buffer;
}

std::size_t Lowering::temporary(const Dims& shape) {
  in_use_.push_back(add_buffer({Buffer::Kind::temporary, shape}));
  return in_use_.back();
}

void Lowering::emit_before(Step step) {
  for (const std::size_t buffer : in_use_)
    program_.buffers[buffer].last_step = program_.steps.size();
  program_.steps.push_back(std::move(step));
}

void Lowering::derive(const Value& source, std::size_t buffer, Step step) {
  step.is_invariant = std::ranges::count(invariants_, source) > 0;
  if (step.is_invariant) kept_.push_back(buffer);
  emit_before(std::move(step));
}

void Lowering::emit(Step step) {
  emit_before(std::move(step));
  in_use_.clear();
}

std::size_t Lowering::shared(const Value& x, const std::function<std::size_t()>& make) {
  if (!shared_.contains(x)) shared_[x] = make();
  return in_use_.emplace_back(shared_[x]);
}

void Lowering::alias(const Value& y, Operand place) {
  places_[y] = std::move(place);
  in_use_.clear();
}

void Lowering::copy(const Operand& from, std::size_t to) {
  const Layout layout = from.layout.merged();
  if (layout.shape.size() != 2 || layout.strides[0] != 1 || layout.strides[1] == 0) {
    return emit_before(formula_step("copy", {1}, {from}, to, store_.isa()));
  }
  const RowsOperand turned{from, layout.shape[1], layout.strides[1]};
  emit_before({"transpose", [=, &isa = store_.isa()](const Context& context) {
                 const std::size_t rows = turned.count(context.sizes);
                 kernels::transpose(isa, context.rows(turned), rows, layout.shape[0](context.sizes),
                                    {context.buffer(to), rows}, context.team);
               }});
}

Program Lowering::finish() && {
  std::size_t buffer = function_.parameters.size();
  for (const Value& y : function_.results) {
    if (const Operand place = strided(y); place.buffer != buffer) copy(place, buffer);
    ++buffer;
  }
  for (const std::size_t kept : kept_) {
    program_.buffers[kept].first_step = 0;
    program_.buffers[kept].last_step = program_.steps.size();
  }
  return std::move(program_);
}

}  // namespace motoric::graph::cpu
