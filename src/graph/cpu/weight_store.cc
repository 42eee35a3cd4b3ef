#include "graph/cpu/weight_store.h"

#include <algorithm>

#include "graph/evaluate.h"
#include "graph/primitives/source.h"
#include "kernels/split.h"

namespace motoric::graph::cpu {

std::size_t WeightStore::place_dense(const Value& constant) {
  const std::size_t size = product(constant.shape()).fixed();
  return place_packed(constant, {"dense", size, [size](const float* from, float* to) {
                                   std::copy_n(from, size, to);
                                 }});
}

std::size_t WeightStore::place_packed(const Value& constant, Packed packing) {
  const auto [known, is_new] = offsets_[packing.name].try_emplace(constant, size_);
  if (is_new) {
    size_ += kernels::round_up(packing.size, kernels::cache_line_floats);
    entries_.push_back({constant, std::move(packing), known->second});
  }
  return known->second;
}

kernels::Memory WeightStore::load() const {
  kernels::Memory block(size_);
  for (const auto& [value, packing, offset] : entries_) {
    packing.pack(evaluate_constant(value)->floats().data(), block.data() + offset);
  }
  Values all(entries_.size());
  std::ranges::transform(entries_, all.begin(), &Entry::value);
  vouch_for(all);
  return block;
}

}  // namespace motoric::graph::cpu
