#pragma once

#include <filesystem>

#include "optim/variables.h"

namespace motoric::train::world_model {

/// Fills every leaf under encoder/image_enc/trunks from torchvision's or timm's ResNet-18.
/// BatchNorm's `mean` and `var` are among the `statistics`. Throws, and changes nothing, if the
/// file holds another network or other widths.
void import_trunk(const std::filesystem::path& safetensors, const optim::Variables& weights,
                  const optim::Variables& statistics);

}  // namespace motoric::train::world_model
