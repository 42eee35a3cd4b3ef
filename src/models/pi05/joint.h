#pragma once

// The policy as training runs it: a whole batch at once, with no row left out, so that all of it
// has a gradient. An observation may hold only its first views, if the others are absent
// throughout.

#include "models/pi05/expert.h"

namespace motoric::models::pi05 {

/// What the correction module reads: [batch, rows, width], with the rows of absent views.
graph::Value hidden_states(const nn::Scope& policy, const Observation& observation);

struct FlowSample {
  Observation observation;
  graph::Value state;    ///< [batch, actions]
  graph::Value actions;  ///< [batch, horizon, actions]
  graph::Value noise;    ///< likewise
  graph::Value time;     ///< [batch]
};

/// The loss [batch, horizon] of each row. If it `shares_block`, the prefix attends to the condition
/// tokens, as in Jetson-PI's training and in nobody's inference.
graph::Value flow_loss(const nn::Scope& policy, const FlowSample& sample,
                       const Condition& condition = {}, bool shares_block = false);

}  // namespace motoric::models::pi05
