#pragma once

#include "train/ppo/moments.h"
#include "train/ppo/musclemimic/budget.h"

namespace motoric::train::ppo::musclemimic {

/// The PPO of MuscleMimic (github.com/amathislab/musclemimic), for its three families.
class Algorithm final : public Ppo {
 public:
  Algorithm(const Context& context, const Spaces& spaces);

  Metrics learn(Rollout& rollout, const Draws& draws) override;
  Snapshot snapshot() override;
  void describe_environments(optim::LiveTree& tree) override;

  /// Of the discounted returns, by which rewards are scaled.
  const Moments& return_moments() const { return return_moments_; }

 private:
  models::Entry describe_actor(std::size_t envs) const override;

  void draw_networks(const Spaces& spaces);
  void load_networks(const Spaces& spaces);
  void load_optimizer();
  optim::LiveTree train_state();
  optim::LiveTree resume_state();

  /// What is shuffled: samples, or for a recurrent policy environments with all their steps.
  std::size_t count_items() const {
    return settings_.is_recurrent ? settings_.num_envs : settings_.steps_per_update();
  }
  void normalise_rewards(Rollout& rollout);
  void fill_minibatch(const Rollout& rollout, std::span<const std::size_t> items);
  void merge_observations(const Rollout& rollout);

  Settings settings_;
  std::optional<Budget> budget_;
  std::int64_t step_ = 0;
  double rate_;  ///< `lr`, unless it adapts to the divergence
  std::vector<double> discounted_returns_;
  Moments return_moments_{1, 1e-4};
};

}  // namespace motoric::train::ppo::musclemimic
