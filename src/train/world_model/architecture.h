#pragma once

#include "data/data_set.h"
#include "optim/initializers.h"
#include "train/recipe.h"

namespace motoric::train::world_model {

/// The sizes of a model that is trained from nothing: the keys under `model` in SimDist's
/// configuration, whose defaults are those of its Go2.
class Architecture {
 public:
  explicit Architecture(Recipe& recipe);

  std::size_t history() const { return history_; }
  std::size_t horizon() const { return horizon_; }

  /// The weights for episodes with these columns, which decide the variant.
  optim::Blueprint draw_up(const data::Columns& columns) const;

 private:
  using Widths = Recipe::Sizes;
  struct Stack {
    std::string name;
    std::size_t layers;
    std::size_t heads;
    Widths hidden;
  };
  class Draughtsman;

  std::size_t history_;
  std::size_t horizon_;
  std::size_t width_;
  std::vector<Stack> stacks_;
  /// The hidden layers of each MLP outside the stacks, by its name in the tree.
  std::map<std::string, Widths> hidden_;

  Widths map_features_;
  Widths map_strides_;
  std::size_t map_kernel_;
  Widths trunk_widths_;
  bool shares_trunk_;
};

}  // namespace motoric::train::world_model
