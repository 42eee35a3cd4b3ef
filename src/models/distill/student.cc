#include "models/distill/student.h"

#include <algorithm>

#include "nn/attention.h"
#include "nn/convolution.h"

namespace motoric::models::distill {
namespace {

using namespace graph;
using namespace nn;

constexpr double epsilon = 1e-6;

std::size_t outputs_of(const Scope& layer) { return (layer / "bias").shape(1)[0]; }

// x ← x + Attention(LN(x)),   x ← x + Dense(gelu(Dense(LN(x))))
Value encoder_block(const Scope& block, Value x) {
  const Scope query = block / "SelfAttention_0" / "query" / "kernel";
  if (const Shape& shape = query.shape(3); shape[1] * shape[2] != width(x)) {
    query.refuse(
        fmt::format("has {} heads of {}, which do not make up the width {}; the checkpoint comes "
                    "from a changed network",
                    shape[1], shape[2], width(x)));
  }
  const Value normed = layer_norm(block / "LayerNorm_0", x, epsilon);
  x = x + multi_head_attention(block / "SelfAttention_0", normed, normed);
  const Scope mlp = block / "MlpBlock_0";
  const Value hidden = gelu(dense(mlp / "Dense_0", layer_norm(block / "LayerNorm_1", x, epsilon)));
  return x + dense(mlp / "Dense_1", hidden, width(x));
}

}  // namespace

Student::Student(const Scope& params)
    : params_(params), encoder_(params / "VisionEncoder_0"), flow_(params / "UNet1D_0") {}

std::size_t Student::action_size() const { return outputs_of(flow_ / "Conv_2"); }
std::size_t Student::privileged_size() const { return outputs_of(params_ / "Dense_0"); }
std::size_t Student::channels() const { return (encoder_ / "Conv_0" / "kernel").shape(4)[2]; }
std::size_t Student::patch_size() const { return (encoder_ / "Conv_0" / "kernel").shape(4)[0]; }
std::size_t Student::patch_count() const { return (encoder_ / "pos_embedding").shape(3)[1] - 1; }

std::size_t Student::reach() const {
  std::size_t rows = 0;
  for (const char* layer : {"Conv_0", "Conv_1", "Conv_2"})
    rows += (flow_ / layer / "kernel").shape(3)[0] / 2;
  return rows;
}

std::size_t Student::proprio_size() const {
  const Scope kernel = flow_ / "Dense_1" / "kernel";
  const std::size_t features = outputs_of(encoder_ / "Dense_0");
  if (kernel.shape(2)[0] <= features) kernel.refuse("has no rows for the proprioception");
  return kernel.shape(2)[0] - features;
}

Value Student::encode(const Value& depth) const {
  const Dim& batch = depth.dim(0);
  const Value patches = conv(encoder_ / "Conv_0", depth, 2, patch_size(), Padding::none);
  const std::size_t size = width(patches);
  const Value first = broadcast_to((encoder_ / "cls_token").read({1, 1, size}), {batch, 1, size});
  Value x = concatenate({first, reshape(patches, {batch, patch_count(), size})}, 1) +
            (encoder_ / "pos_embedding").read({1, patch_count() + 1, size});
  for (std::size_t i = 0; i < encoder_.count("EncoderBlock_"); ++i) {
    x = encoder_block(encoder_ / numbered("EncoderBlock_", i), x);
  }
  return squeeze(slice(layer_norm(encoder_ / "LayerNorm_0", x, epsilon), 1, 0, 1), 1);
}

Value Student::feature(const Value& c) const { return dense(encoder_ / "Dense_0", c); }
Value Student::auxiliary(const Value& f) const { return dense(params_ / "Dense_0", f); }

Value Student::physics(const Value& c) const {
  const Scope head = params_ / "PhysicsHead_0";
  const Value hidden = gelu(low_rank_dense(head / "LowRankDense_0", c));
  return low_rank_dense(head / "LowRankDense_1", hidden, privileged_size());
}

Value Student::first_kernel() const {
  return read_kernel(flow_ / "Conv_0", 1,
                     action_size() + outputs_of(flow_ / "Dense_0") + outputs_of(flow_ / "Dense_1"));
}

// A signal as long as the kernel has one row of each kind: those that reach into the padding before
// it, one that reaches into none, and those that reach into the padding after it.
Value Student::share(const Value& embedding, std::size_t first_channel, std::size_t rows) const {
  const Value kernel = slice(first_kernel(), 1, first_channel, first_channel + width(embedding));
  const Value row = expand_dims(embedding, -2);
  const Value few =
      broadcast_to(row, with_axis(row.shape(), -2, std::min(rows, kernel.dim(0).fixed())));
  return convolve(few, kernel, 1, Padding::same);
}

Value Student::time_share(const Value& time, std::size_t rows) const {
  return share(dense(flow_ / "Dense_0", time), action_size(), rows);
}

Value Student::condition_share(const Value& proprio, const Value& f, std::size_t rows) const {
  const Value condition = dense(flow_ / "Dense_1", concatenate({proprio, f}, -1));
  return share(condition, action_size() + outputs_of(flow_ / "Dense_0"), rows);
}

// v = Conv₂(gelu(Conv₁(gelu(Conv₀([x, time, condition])))))
Value Student::velocity(const Value& x, const Value& shares) const {
  const Value own = convolve(x, slice(first_kernel(), 1, 0, action_size()), 1, Padding::same);
  const std::size_t rows = x.dim(1).fixed();
  const std::size_t kinds = shares.dim(1).fixed();
  const std::size_t middle = slide(rows, first_kernel().dim(0).fixed(), 1, Padding::same).before;
  const Value kind_of_row = tabulate(rows, [&](std::size_t j) {
    return static_cast<double>(j - std::min(j - std::min(j, middle), rows - kinds));
  });
  const Value first =
      gelu(own + (flow_ / "Conv_0" / "bias").read({width(own)}) + take(shares, kind_of_row, 1));
  const Value second = gelu(conv(flow_ / "Conv_1", first, 1, 1, Padding::same));
  return conv(flow_ / "Conv_2", second, 1, 1, Padding::same);
}

}  // namespace motoric::models::distill
