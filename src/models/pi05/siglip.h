#pragma once

#include "nn/layers.h"

namespace motoric::models::pi05 {

/// The side of the square images that the encoder takes.
std::size_t image_side(const nn::Scope& encoder);

/// SigLIP: pixels [views, side, side, 3] from 0 to 255, to a row of `size` for each patch.
graph::Value encode_views(const nn::Scope& encoder, const graph::Value& pixels, std::size_t size);

}  // namespace motoric::models::pi05
