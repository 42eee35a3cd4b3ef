#pragma once

#include "graph/graph.h"
#include "kernels/matmul.h"
#include "kernels/memory.h"

namespace motoric::graph::cpu {

/// Lays out a program's constants in one block, in the order in which its steps read them.
class WeightStore {
 public:
  explicit WeightStore(const kernels::Isa& isa) : isa_(isa) {}

  const kernels::Isa& isa() const { return isa_; }
  /// How a constant matrix is packed.
  kernels::Packing packing(const Value& matrix) const;

  /// Each gives the constant's offset in the block, in floats.
  std::size_t place_dense(const Value& constant);
  std::size_t place_packed(const Value& matrix);

  /// Computes the constants one by one, so that little more than the block is ever in memory.
  kernels::Memory load() const;

 private:
  struct Entry {
    Value value;
    bool is_packed;
    std::size_t offset;
  };

  std::size_t place(ValueMap<std::size_t>& offsets, Entry entry, std::size_t size);

  const kernels::Isa& isa_;
  std::vector<Entry> entries_;
  ValueMap<std::size_t> dense_offsets_;
  ValueMap<std::size_t> packed_offsets_;
  std::size_t size_ = 0;
};

}  // namespace motoric::graph::cpu
