// Matrix products and convolutions, which are one kernel.

#include "graph/cpu/lower.h"
#include "graph/primitives/matmul.h"
#include "graph/primitives/window.h"

namespace motoric::graph::cpu {
namespace {

/// The rows of a convolution: the windows of x, in a padded copy if they reach past its edges.
RowsOperand find_windows(const Value& x, const kernels::ImageWindow& image, const Dim& count,
                         Lowering& lowering) {
  const Operand plain = lowering.dense(x);
  const Dim stride = image.across.stride * image.channels;
  if (!image.has_padding()) return {plain, count, stride};

  const Dim images = image_count(x.shape(), image);
  const std::size_t padded = lowering.temporary({images, image.padded_size()});
  lowering.emit_before({"pad", [=](const Context& context) {
                          image.pad(context.data(plain), images(context.sizes),
                                    context.buffer(padded), context.team);
                        }});
  return {{padded}, count, stride};
}

}  // namespace

void lower_matmul(const NodePointer& node, Lowering& lowering) {
  const MatMul& matmul = *node->as<MatMul>();
  RowsOperand x;
  std::optional<kernels::Windows> windows;
  if (matmul.slides.empty()) {
    x = lowering.rows(node->inputs[0]);
  } else {
    const kernels::ImageWindow image = image_window(node->inputs[0].shape(), matmul.slides);
    x = find_windows(node->inputs[0], image, product(without_axis(node->shapes[0], -1)), lowering);
    windows = image.windows();
  }
  std::optional<Operand> bias;
  if (matmul.has_bias) bias = lowering.dense(node->inputs[2]);
  const std::size_t weights = lowering.packed(node->inputs[1]);
  const kernels::Packing packing = lowering.store().packing(node->inputs[1]);
  std::optional<RowsOperand> addend;
  if (matmul.has_addend) addend = lowering.rows(node->inputs.back());
  const std::size_t out = lowering.output({node});

  const auto run = [=, activation = matmul.activation.op](const Context& context) {
    kernels::matmul(packing,
                    {.rows = x.count(context.sizes),
                     .x = context.rows(x),
                     .weights = context.buffer(weights),
                     .bias = bias ? context.data(*bias) : nullptr,
                     .addend = addend ? context.rows(*addend) : kernels::ConstRows{},
                     .activation = activation,
                     .out = {context.buffer(out), packing.columns},
                     .windows = windows ? &*windows : nullptr},
                    context.team);
  };
  lowering.emit({matmul.name(), run});
}

}  // namespace motoric::graph::cpu
