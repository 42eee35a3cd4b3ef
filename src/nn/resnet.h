#pragma once

#include "nn/layers.h"

namespace motoric::nn {

/// ResNet-18 (He et al., arXiv 1512.03385) as torchvision has it, without the classifier, at the
/// widths of its kernels: images [..., height, width, channels] give features [..., width of the
/// last stage].
Value resnet18(const Scope& trunk, const Value& images);

}  // namespace motoric::nn
