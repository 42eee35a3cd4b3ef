#pragma once

#include "train/learner.h"

namespace motoric::train {

/// Some samples that are in memory together.
struct Samples {
  std::uint64_t count;
  std::string_view cure;  ///< how a recipe makes them fewer
};

/// Throws, before any of it is allocated, if training cannot fit in this machine's memory. It
/// counts only what is surely needed: three copies of the weights, a rollout with `width` values
/// for each sample, and each layer's output for a minibatch.
void check_footprint(const Context& context, const std::vector<Leaf>& weights, std::size_t width,
                     Samples rollout, Samples minibatch,
                     std::string_view rollouts_name = "a rollout");

}  // namespace motoric::train
