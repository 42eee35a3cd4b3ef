#pragma once

#include "models/entry.h"
#include "train/world_model/network.h"

namespace motoric::train::world_model {

/// The sizes of what a model takes, as its weights and settings give them.
struct Sizes {
  std::size_t history;
  std::size_t horizon;
  std::size_t proprio;
  Shape extero;  ///< one axis for a map, four for cameras, and none if it is blind
  std::size_t actions;
  std::size_t commands;

  bool has_cameras() const { return extero.size() > 1; }
};

/// Throws for a setting that is unknown or wrong, the planner's too.
Sizes describe_sizes(const Checkpoint& tree, const models::SavedConfig& config,
                     const Overrides& settings);

enum class Pass { learning, judging };

/// The loss of some windows. Its inputs have a row for each:
///
///     proprio_obs_hist, acts_hist, extero_obs, fut_cmds, fut_acts    as for the entry `predict`
///     label_proprio_obs, label_extero_obs, label_values              at t + 1 … t + T
///     label_rewards, label_actions, label_exp_pol_flags              at t … t + T − 1
///     share                                                          its weight in the mean
///
/// While it learns, each input `dropout/N` holds the factors of an attention for all of them. The
/// outputs are `total`, each weighted term, and `statistics/PATH` for what batch norm has moved.
models::Entry describe_loss(const Network& network, const models::SavedConfig& config,
                            const Options& options, std::size_t windows, Pass pass);

}  // namespace motoric::train::world_model
