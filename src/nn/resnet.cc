#include "nn/resnet.h"

#include "nn/convolution.h"

namespace motoric::nn {
namespace {

Value normed_conv(const Scope& conv, const Scope& norm, const Value& x, std::size_t stride,
                  std::optional<std::size_t> outputs = {}) {
  const Value kernel = read_kernel(conv, 2, width(x), outputs);
  return batch_norm(norm, convolve(x, kernel, stride, Padding::symmetric), 1e-5);
}

// relu(BN(conv(relu(BN(conv(x))))) + skip), where the skip is projected if the block has a stride
Value basic_block(const Scope& block, const Value& x, std::size_t stride) {
  const Value skip =
      stride == 1 ? x : normed_conv(block / "downsample_conv", block / "downsample_bn", x, stride);
  const Value hidden = relu(normed_conv(block / "conv1", block / "bn1", x, stride));
  return relu(normed_conv(block / "conv2", block / "bn2", hidden, 1, width(skip)) + skip);
}

}  // namespace

Value resnet18(const Scope& trunk, const Value& images) {
  constexpr graph::Slide pool{.size = 3, .stride = 2, .before = 1, .after = 1};
  Value x = max_pool(relu(normed_conv(trunk / "conv1", trunk / "bn1", images, 2)), {pool, pool});
  for (std::size_t stage = 1; stage <= 4; ++stage) {
    x = basic_block(trunk / numbered("layer", stage) / "0", x, stage == 1 ? 1 : 2);
    x = basic_block(trunk / numbered("layer", stage) / "1", x, 1);
  }
  const graph::Dims positions = with_axis(without_axis(x.shape(), -2), -2, x.dim(-3) * x.dim(-2));
  return mean(reshape(x, positions), -2);
}

}  // namespace motoric::nn
