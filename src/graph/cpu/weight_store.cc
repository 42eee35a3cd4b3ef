#include "graph/cpu/weight_store.h"

#include <algorithm>
#include <future>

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
  constexpr std::size_t worth_a_thread = 1 << 16;
  kernels::Memory block(size_);
  // Parts of a streamed array must be read in order, so it is the packing that goes aside.
  std::future<void> packing;
  for (const Entry& entry : entries_) {
    const auto pack = [&entry, &block](const Tensor& values) {
      entry.packing.pack(values->floats().data(), block.data() + entry.offset);
    };
    Tensor values = evaluate_constant(entry.value);
    if (values->size() < worth_a_thread) {
      pack(values);
      continue;
    }
    if (packing.valid()) packing.get();
    packing = std::async(pack, std::move(values));  // or later, if no thread can be started
  }
  if (packing.valid()) packing.get();
  Values all(entries_.size());
  std::ranges::transform(entries_, all.begin(), &Entry::value);
  vouch_for(all);
  return block;
}

}  // namespace motoric::graph::cpu
