#pragma once

// The PPO policies of MuscleMimic (github.com/amathislab/musclemimic, arXiv 2603.25544). Three
// families share a normaliser, a Gaussian action and their settings, and differ in their towers.

#include <functional>

#include "models/family.h"
#include "models/saved_config.h"
#include "nn/layers.h"

namespace motoric::models::musclemimic {

extern const Family mlp_ppo;
extern const Family residual_ppo;
extern const Family recurrent_ppo;
extern const Unsupported mixture_of_experts;

using graph::Value;
using nn::Scope;

/// Tells MuscleMimic's trees from the many others that have an actor and a critic.
bool is_musclemimic(const Scope& root);

class ActorCritic {
 public:
  /// Maps normalised features to this many outputs.
  using Tower = std::function<Value(const Value& x, std::size_t outputs)>;

  ActorCritic(const Source& source, Model& model);

  const Scope params;

  std::optional<SavedValue> saved(const std::string& key) const {
    return config_.find("experiment/" + key);
  }

  Value f(const Value& x) const { return activation_(x); }
  /// Whether an optional part is there. Upstream gives each kind of part to all layers or to none,
  /// so a mixture is announced.
  bool has_part(const std::string& kind, const Scope& part);
  /// LN(Dense(x)), where LN is the identity if it has no weights.
  Value normed_dense(const Scope& dense, const Scope& norm, const Value& x);
  /// x ← f(LN[<norm>i](Dense[<dense>i](x))) for each i below `depth`.
  Value layers(const Scope& scope, std::string_view dense, std::string_view norm, std::size_t depth,
               Value x);

  /// Adds the input `obs` with these leading axes, and gives the normalised features that a tower
  /// ("actor" or "critic") reads with its first dense layer.
  Value observe(Entry& entry, graph::Dims axes, const std::string& tower, const Scope& first_layer);
  std::size_t action_size() const;
  /// Adds the input `noise` and the output `action` = mean + exp(log_std)·noise.
  void act(Entry& entry, const Value& mean) const;

  void add_actor(const Scope& first_layer, const Tower& tower);
  void add_critic(const Scope& first_layer, const Tower& tower);

 private:
  Model& model_;
  Settings& settings_;
  SavedConfig config_;
  Scope statistics_;
  nn::Activation activation_;
  double epsilon_;
  std::map<std::string, Scope> first_parts_;  ///< by kind
};

}  // namespace motoric::models::musclemimic
