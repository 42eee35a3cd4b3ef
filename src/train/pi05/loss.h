#pragma once

#include "models/entry.h"
#include "models/foresight/module.h"
#include "train/pi05/network.h"

namespace motoric::train::pi05 {

/// What the losses need besides the weights.
struct Setup {
  std::size_t batch_size = 0;
  std::size_t views = 0;  ///< that the data have
  std::size_t image_side = 0;
  std::size_t prompt_length = 0;
  std::size_t horizon = 0;
  std::size_t state_size = 0;   ///< padded
  std::size_t action_size = 0;  ///< likewise
  std::size_t max_delay = 0;
  Shape hidden;  ///< [rows, width]
  std::size_t reducer_heads = 0;
  models::foresight::PredictorSettings predictor{};
  double condition_weight = 1;    ///< of the losses on the tokens, beside the flow loss
  bool shares_block = true;       ///< see models::pi05::flow_loss
  bool sees_future_state = true;  ///< whether π0's expert gets that of t + Δ, or else of t

  /// Fills in the sizes that a policy's weights decide, once `prompt_length` is known.
  void measure(const nn::Scope& policy);
};

/// Takes `part` samples, with `share` [part] as the weight of each. The outputs are `total` and its
/// terms. Each sample has as many of these as the stage needs:
///
///     images, image_mask, tokens, token_mask, state, actions, noise, time
///     action_weights    for each row; their mean over the batch adds up to 1
///     is_corrected      whether the expert is given any tokens
///     hidden, proprio, action_prefix, prefix_mask, delta_t, and each again with "_later"
///     hidden_future
models::Entry describe_loss(const Network& network, const StageKind& stage, const Setup& setup,
                            std::size_t part);

/// From the first four of those to the output `hidden`.
models::Entry describe_hidden_states(const Network& network, const Setup& setup, std::size_t part);

}  // namespace motoric::train::pi05
