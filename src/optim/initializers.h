#pragma once

#include <functional>
#include <string>

#include "core/random.h"
#include "kernels/team.h"
#include "optim/variables.h"

namespace motoric::optim {

using Initializer =
    std::function<void(std::span<float> values, const Shape& shape, Random& random)>;

Initializer constant(double value);
/// A matrix with orthonormal rows or columns, whichever are fewer, drawn uniformly, times `gain`.
Initializer orthogonal(double gain);
/// Uniform, with a variance of one over the number of inputs.
Initializer lecun_uniform();
/// Normal, cut off at two deviations, and then scaled to a variance of 1 / fan_in: Flax's default.
Initializer lecun_normal(std::size_t fan_in);
Initializer normal(double deviation);

/// The weights of a network that is to be trained from nothing, under Flax's names.
class Blueprint {
 public:
  void add(const std::string& path, Shape shape, Initializer initializer);
  /// A kernel, and a bias of zeros.
  void dense(const std::string& path, std::size_t inputs, std::size_t outputs, Initializer kernel);
  void layer_norm(const std::string& path, std::size_t width);

  /// In JAX's order, which sorts a dict's keys.
  std::vector<Leaf> leaves() const;
  /// Draws those of `weights` that are described here.
  void initialise(const Variables& weights, std::uint64_t seed, kernels::Team& team) const;

 private:
  std::vector<std::pair<Leaf, Initializer>> parts_;
};

}  // namespace motoric::optim
