#pragma once

#include "train/distill/networks.h"
#include "train/ppo/ppo.h"

namespace motoric::train::distill {

/// PPO for the privileged teacher. With every key at its default, this is the loss and the
/// optimiser of Reversible Flow Adaptation (github.com/elprofesoriqo/Reversible-Flow-Adaptation).
class Teacher final : public ppo::Ppo {
 public:
  Teacher(const Context& context, const ppo::Spaces& spaces);

  Metrics learn(ppo::Rollout& rollout, const ppo::Draws& draws) override;
  Snapshot snapshot() override;

 private:
  struct Settings {
    explicit Settings(const Context& context);

    Plan plan{};
    std::size_t num_minibatches;
    std::size_t update_epochs;
    double gamma;
    double gae_lambda;
    double clip_ratio;
    double value_weight;
    double entropy_weight;
    bool normalize_advantages;
    double init_std;
    std::optional<double> final_std;  ///< if the deviation is scheduled, and not learned
    optim::OptimizerSettings optimizer;

    std::size_t minibatch_size() const { return plan.envs * plan.steps / num_minibatches; }
  };

  struct Policy {
    ppo::Gaussian gaussian;
    graph::Value value;
  };

  Policy apply(const graph::Value& obs) const;
  models::Entry describe_actor(std::size_t envs) const override;
  models::Entry describe_loss(const ppo::Minibatch& minibatch) const;

  void make_network();
  void set_deviation(double deviation);
  void follow_schedule();
  optim::LiveTree progress();

  Settings settings_;
  Spaces spaces_;
  std::uint64_t epoch_ = 0;
};

}  // namespace motoric::train::distill
