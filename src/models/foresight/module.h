#pragma once

// The parts of the future correction module. The weights do not record how many heads any has.

#include "nn/layers.h"

namespace motoric::models::foresight {

using graph::Value;
using nn::Scope;

/// A few tokens [batch, M, D] that sum up a policy's hidden states [batch, N, V].
Value reduce_tokens(const Scope& reducer, const Value& hidden, const Value& mask,
                    std::size_t heads);

/// What the robot is known to do between an observation and the time that is predicted.
struct Meanwhile {
  Value proprio;  ///< [batch, Q]
  Value actions;  ///< [batch, L, A]
  Value mask;     ///< [batch, L]; the valid rows come first
  Value delay;    ///< [batch], in control steps
};

/// What the weights do not record of the predictor.
struct PredictorSettings {
  std::size_t action_heads;
  std::size_t future_heads;
  double log_var_min;
  double log_var_max;
};

struct Prediction {
  Value features;  ///< from which the next two are read
  Value mu;
  Value log_var;
  Value confidence;
};

Prediction predict_tokens(const Scope& module, const Value& tokens, const Meanwhile& meanwhile,
                          const PredictorSettings& settings);
Value read_log_variance(const Scope& module, const Value& features,
                        const PredictorSettings& settings);

}  // namespace motoric::models::foresight
