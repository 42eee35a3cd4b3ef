#pragma once

#include "graph/primitives/elementwise.h"

namespace motoric::graph {

/// Over the last axis.
struct Sum final : Primitive {
  std::string name() const override { return "sum"; }
  std::vector<Dims> infer(const Values& inputs) const override;
  void reference(const Call& call) const override;
  Values gradient(const Backward& backward) const override;
};

/// Likewise.
struct Max final : Primitive {
  std::string name() const override { return "max"; }
  std::vector<Dims> infer(const Values& inputs) const override;
  void reference(const Call& call) const override;
  Values gradient(const Backward& backward) const override;
};

/// activation((x − mean) / √(variance + epsilon) · scale + bias) over the last axis, with the
/// biased variance.
struct LayerNorm final : Primitive {
  explicit LayerNorm(double its_epsilon) : epsilon(its_epsilon) {}
  std::string name() const override { return "layer_norm" + activation.suffix(); }
  std::vector<Dims> infer(const Values& inputs) const override;
  void reference(const Call& call) const override;
  Values gradient(const Backward& backward) const override;

  double epsilon;
  Activation activation;
};

/// From x, the scale and the cotangent of a norm's result: the cotangents of x, the scale and the
/// bias.
struct LayerNormGradient final : Primitive {
  explicit LayerNormGradient(double its_epsilon) : epsilon(its_epsilon) {}
  std::string name() const override { return "layer_norm_gradient"; }
  std::vector<Dims> infer(const Values& inputs) const override;
  void reference(const Call& call) const override;

  double epsilon;
};

}  // namespace motoric::graph
