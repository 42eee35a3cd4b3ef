#pragma once

#include "nn/layers.h"

namespace motoric::models::world_model {

using graph::Value;
using nn::Scope;

/// The statistics of one signal, such as "actions".
class Scaler {
 public:
  Scaler(const Scope& root, std::string_view signal)
      : statistics_(root / "scaler" / "scaler_params" / signal) {}

  std::size_t size() const { return (statistics_ / "mean").shape(1)[0]; }
  Value mean() const { return (statistics_ / "mean").read({size()}); }
  Value deviation() const { return (statistics_ / "std").read({size()}); }
  /// (x − mean) / (std + 1e-8)
  Value scale(const Value& x) const;
  /// y·std + mean
  Value unscale(const Value& y) const;
  void skip() const { statistics_.skip(); }

 private:
  Scope statistics_;
};

Value norm(const Scope& layer, const Value& x);

/// GELU after each of `layers`, and then `output_layer`.
Value mlp(const Scope& network, Value x, std::optional<std::size_t> outputs = {});

/// The MLP `enc` of each row, plus the row's position code.
Value embed(const Scope& embedding, const Value& rows, std::size_t size);

/// A stack of post-norm transformer layers over x [..., tokens, size]. With a context, each layer
/// also attends to that, unmasked; a context with no leading axes serves all of x.
Value transformer(const Scope& stack, Value x, bool is_causal, const Value& context = {});

}  // namespace motoric::models::world_model
