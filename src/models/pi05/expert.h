#pragma once

#include "models/pi05/prefix.h"
#include "nn/guidance.h"

namespace motoric::models::pi05 {

/// The correction module's tokens, which go before the expert's own rows.
struct Condition {
  graph::Value tokens;    ///< [batch, M, width]; may be absent
  graph::Value is_given;  ///< [batch]: where it is zero, all is as if they were absent
};

/// The smaller Gemma, which turns noise into actions while it attends to a prefix.
class Expert {
 public:
  /// Gives the prefix's keys and values at each layer in turn, and is shown the expert's own.
  using Context = std::function<KeysAndValues(std::size_t layer, const KeysAndValues& own)>;

  Expert(nn::Scope policy, const Prefix& prefix, const graph::Value& state,
         const Condition& condition = {});
  /// For a prefix that is computed beside it, of which `valid` [batch, rows] marks the rows.
  Expert(nn::Scope policy, Context context, graph::Value valid, const graph::Value& state,
         const Condition& condition);

  /// π0.5 is told the time through its norms. π0 has it joined to each action, and a row for the
  /// state.
  static bool is_pi05(const nn::Scope& policy) { return policy.has("time_mlp_in"); }

  /// Euler's steps along the flow, from `noise` [batch, horizon, actions] at t = 1 to t = 0.
  graph::Value sample(const graph::Value& noise, std::size_t steps,
                      const nn::Guide& guide = {}) const;
  /// The flow's velocity at x, with a time [batch] for each sample.
  graph::Value velocity_at(const graph::Value& x, const graph::Value& t) const;

 private:
  /// All that depends on the times t [...] alone, as arrays [..., size]: for π0.5 the modulation of
  /// each norm in turn, and for π0 the embedding.
  graph::Values describe_time(const graph::Value& t) const;
  graph::Value embed_actions(const graph::Value& x, const graph::Values& time) const;
  graph::Value velocity(const graph::Value& actions, const graph::Values& time) const;

  nn::Scope policy_;
  Gemma gemma_;
  Context context_;
  graph::Value valid_;
  /// The blocks of rows before the actions', and which of their rows are there.
  graph::Values leading_;
  graph::Values leading_masks_;
};

}  // namespace motoric::models::pi05
