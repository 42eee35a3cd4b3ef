#pragma once

#include <span>
#include <vector>

#include "kernels/memory.h"
#include "optim/live_tree.h"

namespace motoric::optim {

/// Leaves of a tree that change as it trains, as float32 in one block. Weights, their gradient and
/// their moments are blocks of one layout.
class Variables {
 public:
  Variables() = default;
  /// Zeros, with these leaves' paths and shapes.
  explicit Variables(const std::vector<Leaf>& leaves);

  const std::vector<Leaf>& leaves() const { return leaves_; }
  std::size_t size() const { return leaves_.size(); }

  std::span<float> operator[](std::size_t index) const;
  /// Empty if there is no leaf at this path.
  std::span<float> find(std::string_view path) const;
  /// With zeros in the gaps that align the leaves.
  std::span<float> all() const { return {block_.data(), offsets_.back()}; }

  void describe(LiveTree& tree) const;

 private:
  std::vector<Leaf> leaves_;
  std::vector<std::size_t> offsets_{0};
  kernels::Memory block_;
};

}  // namespace motoric::optim
