#pragma once

#include "graph/precision.h"
#include "graph/primitives/elementwise.h"
#include "kernels/image.h"

namespace motoric::graph {

/// activation(x·matrix + bias + addend), for x [..., K] and matrix [K, N]. A model writes the bare
/// product, and a pass moves the rest in: the bias [N] and then the addend [..., N] follow the
/// matrix among the inputs.
struct MatMul final : Primitive {
  std::string name() const override;
  std::vector<Dims> infer(const Values& inputs) const override;
  void reference(const Call& call) const override;
  Values gradient(const Backward& backward) const override;

  /// If there are any, it is a convolution: the rows of x are its windows, flattened.
  std::vector<kernels::Slide> slides;
  bool has_bias = false;
  bool has_addend = false;
  Activation activation;
  Precision precision = Precision::float32;  ///< the least that will do; the reference ignores it
};

/// xᵀ·y for each of a stack: [..., K, M] and [..., K, N] give [..., M, N].
struct StackedProducts final : Primitive {
  std::string name() const override { return "stacked products"; }
  std::vector<Dims> infer(const Values& inputs) const override;
  void reference(const Call& call) const override;
  Values gradient(const Backward& backward) const override;
};

/// The cotangent of a convolution's matrix, from its x and dy: windowsᵀ·dy.
struct KernelGradient final : Primitive {
  explicit KernelGradient(std::vector<kernels::Slide> its_slides) : slides(std::move(its_slides)) {}
  std::string name() const override { return "kernel gradient"; }
  std::vector<Dims> infer(const Values& inputs) const override;
  void reference(const Call& call) const override;

  std::vector<kernels::Slide> slides;
};

/// The cotangent of a convolution's x, from its dy and matrix.
struct ImageGradient final : Primitive {
  ImageGradient(std::vector<kernels::Slide> its_slides, Dims its_shape)
      : slides(std::move(its_slides)), shape(std::move(its_shape)) {}
  std::string name() const override { return "image gradient"; }
  std::vector<Dims> infer(const Values&) const override { return {shape}; }
  void reference(const Call& call) const override;

  std::vector<kernels::Slide> slides;
  Dims shape;  ///< of x, which is fixed
};

/// The same, as whichever takes less work: that primitive, or another convolution.
Value convolve_back(const Value& dy, const Value& matrix, const std::vector<kernels::Slide>& slides,
                    const Dims& x_shape);

}  // namespace motoric::graph
