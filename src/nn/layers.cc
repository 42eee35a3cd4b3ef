#include "nn/layers.h"

#include <algorithm>

#include "nn/training.h"

namespace motoric::nn {
namespace {

using graph::Op;

constexpr std::array<std::pair<std::string_view, Op>, 11> activations{{
    {"elu", Op::elu},
    {"gelu", Op::gelu},
    {"leaky_relu", Op::leaky_relu},
    {"mish", Op::mish},
    {"relu", Op::relu},
    {"selu", Op::selu},
    {"sigmoid", Op::sigmoid},
    {"silu", Op::silu},
    {"softplus", Op::softplus},
    {"swish", Op::silu},
    {"tanh", Op::tanh},
}};

}  // namespace

std::size_t width(const Value& x) { return x.dim(-1).fixed(); }

std::vector<std::string> Activation::names() {
  std::vector<std::string> known(activations.size());
  std::ranges::transform(activations, known.begin(), [](const auto& entry) { return entry.first; });
  return known;
}

Activation Activation::named(std::string_view name) {
  for (const auto& [known, op] : activations) {
    if (known == name) return {op};
  }
  fail("there is no activation '{}'", name);
}

Value linear(const Scope& layer, const Value& x, std::optional<std::size_t> outputs) {
  const Scope kernel = layer / "kernel";
  return matmul(x, kernel.read({width(x), outputs.value_or(kernel.shape(2)[1])}));
}

Value dense(const Scope& layer, const Value& x, std::optional<std::size_t> outputs) {
  const Value product = linear(layer, x, outputs);
  return product + (layer / "bias").read({width(product)});
}

Value low_rank_dense(const Scope& layer, const Value& x, std::optional<std::size_t> outputs) {
  const Value base = dense(layer / "base", x, outputs);
  return base + linear(layer / "lora_B", linear(layer / "lora_A", x), width(base));
}

namespace {

/// The stored mean of x for each channel, or in training the batch's. Then, as in Flax,
/// stored ← 0.99·stored + 0.01·batch.
Value statistic(const Scope& leaf, const Value& x, Domain domain) {
  Value stored = leaf.read({width(x)}, domain);
  Training* const training = leaf.training();
  if (training == nullptr) return stored;
  if (!training->uses_batch_statistics) {
    const auto moved = training->statistics.find(leaf.path());
    return moved == training->statistics.end() ? stored : moved->second;
  }
  constexpr double momentum = 0.99;
  graph::Dim rows = 1;
  for (const graph::Dim& length : without_axis(x.shape(), -1)) rows = rows * length;
  const Value batch = mean(reshape(x, {rows, width(x)}), 0);
  training->statistics[leaf.path()] = stop_gradient(momentum * stored + (1 - momentum) * batch);
  return batch;
}

}  // namespace

Value batch_norm(const Scope& layer, const Value& x, double epsilon) {
  const Shape channels{width(x)};
  const Value centred = x - statistic(layer / "mean", x, Domain::any);
  const Value variance = statistic(layer / "var", square(centred), Domain::not_negative);
  return centred / sqrt(variance + epsilon) * (layer / "scale").read(channels) +
         (layer / "bias").read(channels);
}

Value layer_norm(const Scope& layer, const Value& x, double epsilon) {
  const Value scale = (layer / "scale").read({width(x)});
  return graph::layer_norm(x, scale, (layer / "bias").read({width(x)}), epsilon);
}

}  // namespace motoric::nn
