#pragma once

#include "optim/optimizer.h"
#include "train/recipe.h"

namespace motoric::train::pi05 {

/// What a stage minimises, and over which weights.
struct StageKind {
  /// What the flow loss is conditioned on, if the stage has that loss.
  enum class Flow { none, plain, zeros, true_future, fixed_prediction, prediction };
  /// The loss on the predicted tokens.
  enum class Fit { none, mean, likelihood, variance };
  enum Part : unsigned {
    whole_policy = 1,
    expert = 2,  ///< with `full_llm_trainable`, the prefix model too
    reducer = 4,
    predictor = 8,
    variance_head = 16,
  };

  std::string_view name;
  Flow flow;
  Fit fit;
  unsigned parts;
  bool is_consistent = false;  ///< whether a later frame must give the same prediction

  bool has_module() const { return flow != Flow::plain; }
  bool reads_hidden_states() const { return flow == Flow::true_future || fit != Fit::none; }
};

/// In the order in which they run.
std::span<const StageKind> stage_kinds();

struct Stage {
  StageKind kind;
  optim::OptimizerSettings optimizer;
  bool trains_whole_llm;

  std::uint64_t steps() const { return optimizer.schedule.updates; }
  /// Takes a weight's path in a bundle, from "pi0" or "wm" on.
  bool trains(const Path& name) const;
  bool moves_hidden_states() const;
};

/// Those that the recipe gives any steps. Throws if there are none.
std::vector<Stage> read_stages(Recipe& recipe);

}  // namespace motoric::train::pi05
