#pragma once

#include "models/world_model/heads.h"

namespace motoric::models::world_model {

/// All are [batch, T, A], in the actions' own units.
struct Plan {
  Value mean;
  Value deviation;
  Value policy_actions;
};

/// Model-predictive path integral control, seeded with the learned policy's actions.
class Planner {
 public:
  /// Throws for settings that contradict each other.
  Planner(const Heads& heads, Settings& settings, const SavedConfig& config, bool is_manipulation);

  /// After the batch axis.
  graph::Dims policy_noise_shape() const;
  graph::Dims sample_noise_shape() const;

  Plan plan(const Situation& batch, const Value& last_plan, const Value& policy_noise,
            const Value& sample_noise) const;

 private:
  Value warm_start(const Value& last_plan) const;
  Value returns(const Situation& one, const Value& candidates) const;
  /// The next mean and deviation.
  graph::Values refit(const Value& mean, const Value& candidates, const Value& returns) const;

  const Heads& heads_;
  std::size_t samples_;
  std::size_t priors_;
  std::size_t iterations_;
  std::size_t elites_;
  double initial_deviation_;
  double least_deviation_;
  double prior_deviation_;
  double temperature_;
  double momentum_;
  double discount_;
  std::size_t delay_;
  bool shifts_;
};

}  // namespace motoric::models::world_model
