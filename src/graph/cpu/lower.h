#pragma once

#include "graph/cpu/program.h"
#include "graph/cpu/weight_store.h"
#include "kernels/formula.h"

namespace motoric::graph::cpu {

/// Turns an optimised function into steps. Of a scan's body, `invariants` are the parameters that
/// all turns share.
Program lower(const Function& function, WeightStore& store, const Values& invariants = {});

/// What the rule for a primitive works with. A rule asks for its inputs in the forms that its
/// kernel takes, which costs a copy only where a value is not in that form already; then for its
/// outputs; and emits one step.
class Lowering {
 public:
  Lowering(const Function& function, WeightStore& store, Values invariants);

  WeightStore& store() const { return store_; }

  Operand strided(const Value& x);
  Operand dense(const Value& x);
  RowsOperand rows(const Value& x);
  /// The rows of xᵀ, where x is seen as a matrix of its last axis, if x lies in that order.
  std::optional<RowsOperand> columns(const Value& x);
  /// The buffer of a constant matrix.
  std::size_t packed(const Value& matrix, Packed packing);

  /// The buffer, dense, in which the step is to leave `y`.
  std::size_t output(const Value& y);
  /// A buffer for the step's own use.
  std::size_t temporary(const Dims& shape);
  void emit(Step step);
  /// A step that prepares an input for the step that is being lowered. It may use all that the rule
  /// has asked for so far.
  void emit_before(Step step);
  /// The same for a step that fills the temporary `buffer` from `source` alone. If that is
  /// invariant, the step runs only in the first turn.
  void derive(const Value& source, std::size_t buffer, Step step);

  /// The temporary that `make` fills from x, which it does only for the first step that asks.
  std::size_t shared(const Value& x, const std::function<std::size_t()>& make);

  /// Gives a value that needs no step its place.
  void alias(const Value& y, Operand place);

  /// Copies the results that no step has left in their buffers.
  Program finish() &&;

 private:
  std::size_t add_buffer(Buffer buffer);
  void copy(const Operand& from, std::size_t to);

  const Function& function_;
  WeightStore& store_;
  Values invariants_;
  std::vector<std::size_t> kept_;  ///< temporaries that last from turn to turn
  Program program_;
  ValueMap<Operand> places_;
  ValueMap<std::size_t> shared_;
  ValueMap<std::size_t> result_buffers_;  ///< for values that are a result, perhaps reshaped
  std::vector<std::size_t> in_use_;       ///< by the step that is being lowered
};

using NodePointer = std::shared_ptr<const Node>;

// The rules.
void lower_all_sum(const NodePointer& node, Lowering& lowering);
void lower_attention(const NodePointer& node, Lowering& lowering);
void lower_attention_gradient(const NodePointer& node, Lowering& lowering);
void lower_concatenate(const NodePointer& node, Lowering& lowering);
void lower_fused(const NodePointer& node, Lowering& lowering);
void lower_image_gradient(const NodePointer& node, Lowering& lowering);
void lower_iota(const NodePointer& node, Lowering& lowering);
void lower_kernel_gradient(const NodePointer& node, Lowering& lowering);
void lower_layer_norm(const NodePointer& node, Lowering& lowering);
void lower_layer_norm_gradient(const NodePointer& node, Lowering& lowering);
void lower_map(const NodePointer& node, Lowering& lowering);
void lower_matmul(const NodePointer& node, Lowering& lowering);
void lower_max(const NodePointer& node, Lowering& lowering);
void lower_max_pool(const NodePointer& node, Lowering& lowering);
void lower_max_pool_gradient(const NodePointer& node, Lowering& lowering);
void lower_scan(const NodePointer& node, Lowering& lowering);
void lower_stacked_products(const NodePointer& node, Lowering& lowering);
void lower_sum(const NodePointer& node, Lowering& lowering);
void lower_take(const NodePointer& node, Lowering& lowering);
void lower_take_gradient(const NodePointer& node, Lowering& lowering);
void lower_top_k(const NodePointer& node, Lowering& lowering);

/// out = formula(operands), which all have the same shape.
Step formula_step(std::string name, const kernels::Formula& formula, std::vector<Operand> operands,
                  std::size_t out, const kernels::Isa& isa);

}  // namespace motoric::graph::cpu
