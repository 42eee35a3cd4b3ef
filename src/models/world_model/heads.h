#pragma once

#include "models/family.h"
#include "models/saved_config.h"
#include "models/world_model/blocks.h"

namespace motoric::models::world_model {

/// What predictions start from, for a batch or for one row of it.
struct Situation {
  Value context;   ///< [..., 2H + 1, D]
  Value commands;  ///< [..., T + 1, G], unscaled; absent if the model takes none
};

/// Calls `body` on each row of a batch by itself, with that row of each of `arrays`.
graph::Values for_each_row(
    const Situation& batch, graph::Values arrays,
    const std::function<graph::Values(const Situation&, const graph::Values&)>& body);

struct Prediction {
  Value latents;  ///< [candidates, T, D], at t + 1 … t + T
  Value rewards;  ///< [candidates, T], at t … t + T − 1
  Value values;   ///< [candidates, T], at t + 1 … t + T
};

/// The dynamics, reward, value and policy. Each gives all T steps in one pass.
class Heads {
 public:
  Heads(const Source& source, const SavedConfig& config);

  std::size_t horizon() const { return (root_ / "fut_acts_embed" / "pos_emb").shape(2)[0]; }
  std::size_t action_size() const { return actions_.size(); }
  std::size_t command_size() const { return root_.has("fut_cmds_embed") ? commands_.size() : 0; }

  /// What follows in one situation from each sequence of actions [candidates, T, A].
  Prediction predict(const Situation& one, const Value& actions) const;
  /// The actions [batch, T, A] that the learned policy would take.
  Value policy(const Situation& batch) const { return actions_.unscale(policy_scaled(batch)); }

  // The same in the units that they learn in. Each sequence may have a situation of its own, and
  // the rewards and values keep a last axis of one.
  Prediction predict_scaled(const Situation& from, const Value& actions) const;
  Value policy_scaled(const Situation& batch) const;

 private:
  /// A stack and a decoder over embedded rows, with one number for each row.
  Value estimate(const std::string& name, const graph::Values& columns, bool is_causal) const;

  Scope root_;
  Scaler actions_;
  Scaler commands_;
  bool is_dynamics_causal_;
  bool is_policy_causal_;
  bool is_reward_causal_;
  bool is_value_causal_;
};

}  // namespace motoric::models::world_model
