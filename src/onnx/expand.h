#pragma once

#include <functional>

#include "graph/primitives/attention.h"

namespace motoric::onnx {

/// The node's results in simpler primitives, if ONNX has no operator for it; otherwise none.
graph::Values expand(const graph::Node& node);

/// An attention of these inputs, as products around a softmax over the last axis.
graph::Value expand_attention(const graph::Attention& attention, const graph::Values& inputs,
                              const std::function<graph::Value(const graph::Value&)>& softmax);

}  // namespace motoric::onnx
