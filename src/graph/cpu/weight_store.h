#pragma once

#include <map>

#include "graph/graph.h"
#include "kernels/isa.h"
#include "kernels/memory.h"

namespace motoric::graph::cpu {

/// A form in which a kernel wants a constant.
struct Packed {
  std::string_view name;  ///< uses of one constant under one name share their copy
  std::size_t size;
  std::function<void(const float* from, float* to)> pack;
};

/// Lays out a program's constants in one block, in the order in which its steps read them.
class WeightStore {
 public:
  explicit WeightStore(const kernels::Isa& isa) : isa_(isa) {}

  const kernels::Isa& isa() const { return isa_; }

  /// Each gives the constant's offset in the block, in floats.
  std::size_t place_dense(const Value& constant);

  std::size_t place_packed(const Value& constant, Packed packing);

  std::size_t bytes() const { return size_ * sizeof(float); }
  /// Computes the constants in order, so that little more than the block is ever in memory. Another
  /// thread packs a large one while this one reads and decodes the next.
  kernels::Memory load() const;

 private:
  struct Entry {
    Value value;
    Packed packing;
    std::size_t offset;
  };

  const kernels::Isa& isa_;
  std::vector<Entry> entries_;
  std::map<std::string_view, ValueMap<std::size_t>> offsets_;
  std::size_t size_ = 0;
};

}  // namespace motoric::graph::cpu
