#pragma once

#include "train/ppo/brax/normaliser.h"

namespace motoric::train::ppo::brax {

/// The PPO of Brax (github.com/google/brax), as of its version 0.14.2.
class Algorithm final : public Ppo {
 public:
  Algorithm(const Context& context, const Spaces& spaces);

  Metrics learn(Rollout& rollout, const Draws& draws) override;
  Snapshot snapshot() override;

 private:
  models::Entry describe_actor(std::size_t envs) const override;

  void fit_start(const Spaces& spaces);
  Observation new_critics_observation(const Spaces& spaces) const;
  void make_networks();
  void load_optimizer();
  optim::LiveTree resume_state();

  void merge_observations(const Rollout& rollout);
  void fill_minibatch(const Rollout& rollout, std::span<const std::size_t> sequences,
                      const Draws& draws);

  Settings settings_;
  std::size_t actions_;
  Observation policy_;
  Observation critic_;
  bool has_new_critic_ = true;
  std::optional<Normaliser> normaliser_;
  std::uint64_t env_steps_ = 0;
};

}  // namespace motoric::train::ppo::brax
