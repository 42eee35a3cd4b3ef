#include "graph/cpu/weight_store.h"

#include <algorithm>

#include "graph/evaluate.h"
#include "kernels/split.h"

namespace motoric::graph::cpu {

kernels::Packing WeightStore::packing(const Value& matrix) const {
  return {&isa_, matrix.dim(0).fixed(), matrix.dim(1).fixed()};
}

std::size_t WeightStore::place_dense(const Value& constant) {
  return place(dense_offsets_, {constant, false, size_}, product(constant.shape()).fixed());
}

std::size_t WeightStore::place_packed(const Value& matrix) {
  return place(packed_offsets_, {matrix, true, size_}, packing(matrix).size());
}

std::size_t WeightStore::place(ValueMap<std::size_t>& offsets, Entry entry, std::size_t size) {
  const auto [known, is_new] = offsets.try_emplace(entry.value, entry.offset);
  if (is_new) {
    entries_.push_back(std::move(entry));
    size_ += kernels::round_up(size, kernels::cache_line_floats);
  }
  return known->second;
}

kernels::Memory WeightStore::load() const {
  kernels::Memory block(size_);
  for (const auto& [value, is_packed, offset] : entries_) {
    const Tensor array = evaluate_constant(value);
    if (is_packed) {
      packing(value).pack(array->floats().data(), block.data() + offset);
    } else {
      std::ranges::copy(array->floats(), block.data() + offset);
    }
  }
  return block;
}

}  // namespace motoric::graph::cpu
