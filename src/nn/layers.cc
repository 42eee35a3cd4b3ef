#include "nn/layers.h"

#include <algorithm>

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

Value batch_norm(const Scope& layer, const Value& x, double epsilon) {
  const Shape channels{width(x)};
  const Value deviation = sqrt((layer / "var").read(channels, Domain::not_negative) + epsilon);
  const Value centred = x - (layer / "mean").read(channels);
  return centred * ((layer / "scale").read(channels) / deviation) + (layer / "bias").read(channels);
}

Value layer_norm(const Scope& layer, const Value& x, double epsilon) {
  const Value scale = (layer / "scale").read({width(x)});
  return graph::layer_norm(x, scale, (layer / "bias").read({width(x)}), epsilon);
}

}  // namespace motoric::nn
