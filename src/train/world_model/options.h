#pragma once

#include "optim/optimizer.h"
#include "train/recipe.h"

namespace motoric::train::world_model {

/// How a model is fitted: the keys of SimDist's configuration that shape no weight. `finetune`
/// gives them the defaults of adaptation.
struct Options {
  explicit Options(Recipe& recipe);

  /// Whether the weight at this path changes.
  bool trains(const Path& path) const;

  struct LossWeights {
    double latent_dynamics;
    double reward;
    double value;
    double action;
  };

  bool is_adaptation;
  LossWeights weights;
  /// A weight changes if it is under one of these, or if there are none.
  std::vector<std::string> heads;
  optim::OptimizerSettings optimizer;
  std::size_t batch_size;
  double attention_dropout;
  bool uses_batch_statistics;
  bool augments;
  /// Those of the model's settings, such as its planner's, that its checkpoints are to record.
  Overrides settings;
};

/// Whether the path has each key of a head such as "dynamics" or "policy/attention_1", in any
/// order.
bool is_under(const Path& path, std::string_view head);

}  // namespace motoric::train::world_model
