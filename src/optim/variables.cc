#include "optim/variables.h"

#include <algorithm>

#include "kernels/split.h"

namespace motoric::optim {

Variables::Variables(const std::vector<Leaf>& leaves) {
  for (const Leaf& leaf : leaves) {
    leaves_.push_back({leaf.path, LeafKind::jax_array, DType::float32, leaf.shape});
    offsets_.push_back(offsets_.back() +
                       kernels::round_up(element_count(leaf.shape), kernels::cache_line_floats));
  }
  block_ = kernels::Memory(offsets_.back());
  std::ranges::fill(all(), 0.0F);
}

std::span<float> Variables::operator[](std::size_t index) const {
  return all().subspan(offsets_[index], element_count(leaves_[index].shape));
}

std::span<float> Variables::find(std::string_view path) const {
  for (std::size_t i = 0; i < size(); ++i) {
    if (join_path(leaves_[i].path) == path) return (*this)[i];
  }
  return {};
}

void Variables::describe(LiveTree& tree) const {
  for (std::size_t i = 0; i < size(); ++i) tree.add(leaves_[i].path, (*this)[i], leaves_[i].shape);
}

}  // namespace motoric::optim
