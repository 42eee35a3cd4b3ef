#include "models/world_model/blocks.h"

#include <algorithm>

#include "nn/attention.h"

namespace motoric::models::world_model {

using namespace nn;

Value Scaler::scale(const Value& x) const {
  const Value centred = x - (statistics_ / "mean").read({width(x)});
  return centred / ((statistics_ / "std").read({width(x)}) + 1e-8);
}

Value Scaler::unscale(const Value& y) const {
  const Value spread = y * (statistics_ / "std").read({width(y)});
  return spread + (statistics_ / "mean").read({width(y)});
}

Value norm(const Scope& layer, const Value& x) { return layer_norm(layer, x, 1e-6); }

Value mlp(const Scope& network, Value x, std::optional<std::size_t> outputs) {
  const Scope layers = network / "layers";
  for (std::size_t i = 0; i < layers.count(""); ++i) x = gelu(dense(layers / std::to_string(i), x));
  return dense(network / "output_layer", x, outputs);
}

Value embed(const Scope& embedding, const Value& rows, std::size_t size) {
  const Value encoded = mlp(embedding / "enc", rows, size);
  return encoded + (embedding / "pos_emb").read({rows.dim(-2).fixed(), size});
}

// x ← LN(x + Attention(x, x)),   perhaps x ← LN(x + Attention(x, context)),   x ← LN(x + MLP(x))
Value transformer(const Scope& stack, Value x, bool is_causal, const Value& context) {
  const Scope layers = stack / "layers";
  for (std::size_t i = 0; i < std::max<std::size_t>(layers.count(""), 1); ++i) {
    const Scope layer = layers / std::to_string(i);
    const Scope own = layer / (context ? "attention_1" : "attention");
    x = norm(layer / "layernorm_1", x + multi_head_attention(own, x, x, {is_causal}));
    if (context)
      x = norm(layer / "layernorm_2", x + multi_head_attention(layer / "attention_2", x, context));
    x = norm(layer / (context ? "layernorm_3" : "layernorm_2"),
             x + mlp(layer / "dense_proj", x, width(x)));
    // Dropout's generator.
    for (const Scope& attention : {own, layer / "attention_2"}) (attention / "rngs").skip();
  }
  return x;
}

}  // namespace motoric::models::world_model
