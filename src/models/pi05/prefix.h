#pragma once

#include "models/pi05/gemma.h"

namespace motoric::models::pi05 {

/// The base camera, and one on each wrist.
constexpr std::size_t view_count = 3;

struct Observation {
  graph::Value images;      ///< [batch, views, side, side, 3]
  graph::Value image_mask;  ///< [batch, views]
  graph::Value tokens;      ///< [batch, tokens]
  graph::Value token_mask;  ///< likewise
};

/// What the action expert sees of an observation, whose rows are the views' patches and the tokens.
struct Prefix {
  KeysAndValues cache;  ///< [batch, layers, rows, key heads, size]
  graph::Value valid;   ///< [batch, rows]
  graph::Value hidden;  ///< [batch, rows, width], for the correction module
};

/// Masked rows reach no action, and are left out. But the correction module reads them too, so they
/// and `hidden` are computed for the samples that `is_corrected` [batch] marks, which may be
/// absent.
Prefix read_observation(const nn::Scope& paligemma, const Observation& observation,
                        const graph::Value& is_corrected = {});

}  // namespace motoric::models::pi05
