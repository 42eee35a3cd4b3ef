#pragma once

#include <optional>

#include "graph/graph.h"
#include "kernels/image.h"

namespace motoric::graph {

/// For x [..., spatial axes..., channels] with one slide or two: [..., positions..., window size ×
/// channels]. Nothing if no window fits, or one could lie wholly in the padding.
std::optional<Dims> windows_shape(const Dims& x, const std::vector<kernels::Slide>& slides);

/// A signal counts as an image of height 1.
kernels::ImageWindow image_window(const Dims& x, const std::vector<kernels::Slide>& slides);

Dim image_count(const Dims& x, const kernels::ImageWindow& image);

/// All the windows, one after another, with `padding` beyond the edges.
Array cut_windows(const Array& x, const std::vector<kernels::Slide>& slides, float padding);

struct MaxPool final : Primitive {
  explicit MaxPool(std::vector<kernels::Slide> its_slides) : slides(std::move(its_slides)) {}
  std::string name() const override { return "max_pool"; }
  std::vector<Dims> infer(const Values& inputs) const override;
  void reference(const Call& call) const override;
  Values gradient(const Backward& backward) const override;

  std::vector<kernels::Slide> slides;
};

/// dx from a pool's x, y and dy. Of equal pixels the first gets all, as in JAX.
struct MaxPoolGradient final : Primitive {
  explicit MaxPoolGradient(std::vector<kernels::Slide> its_slides)
      : slides(std::move(its_slides)) {}
  std::string name() const override { return "max_pool gradient"; }
  std::vector<Dims> infer(const Values& inputs) const override { return {inputs[0].shape()}; }
  void reference(const Call& call) const override;

  std::vector<kernels::Slide> slides;
};

}  // namespace motoric::graph
