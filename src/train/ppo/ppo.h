#pragma once

#include "models/model.h"
#include "train/descent.h"
#include "train/learner.h"
#include "train/ppo/objective.h"
#include "train/ppo/rollout.h"

namespace motoric::train::ppo {

constexpr std::uint64_t max_envs = 1 << 20;
constexpr std::uint64_t max_rollout_steps = 1 << 16;
constexpr std::uint64_t max_epochs = 10'000;
constexpr std::uint64_t max_timesteps = std::uint64_t{1} << 53U;

/// The sizes of a task.
struct Spaces {
  std::size_t policy;  ///< of the policy's observation
  std::size_t width;   ///< of that, followed by the critic's terms
  std::size_t actions;
  /// Throws, saying why, unless a policy with these sizes fits.
  std::function<void(std::size_t observations, std::size_t actions)> check;
};

/// One system's PPO: its networks, its loss and its checkpoints. It knows no environment.
class Ppo {
 public:
  struct Plan {
    std::size_t envs;
    std::size_t steps;  ///< of each, in an update
    std::uint64_t updates;
    std::uint64_t evaluations;
    std::size_t evaluation_envs;
    std::optional<std::uint64_t> evaluation_steps;
    bool evaluates_the_mean;
    bool staggers = true;  ///< the environments' first episodes
  };

  virtual ~Ppo() = default;

  const Plan& plan() const { return plan_; }
  /// The metrics that `learn` gives.
  std::vector<std::string> columns() const { return descent_->columns(); }

  /// For this process's share of so many environments.
  Actor make_actor(std::size_t envs) const;
  virtual Metrics learn(Rollout& rollout, const Draws& draws) = 0;
  virtual Snapshot snapshot() = 0;
  /// Adds its state that has a row for each environment.
  virtual void describe_environments(optim::LiveTree& /*tree*/) {}

  // One step on a minibatch: fill the loss's inputs, run it, and descend.
  Descent& descent() { return *descent_; }
  optim::Routine& loss() { return descent_->loss(); }
  const optim::Variables& weights() const { return weights_; }
  optim::Optimizer::Step descend(double scale = 1) { return descent_->descend(scale); }

 protected:
  explicit Ppo(const Context& context) : context_(context) {}

  /// The actor's routine, as `Actor` wants it, with whatever other outputs `learn` needs.
  virtual models::Entry describe_actor(std::size_t envs) const = 0;

  /// Describes the family's model over `weights_` and `statistics_`, which need no values yet.
  void describe_model(const Overrides& settings);
  /// Throws unless each process can have a share of a minibatch of this many items.
  Minibatch share_minibatch(std::size_t items) const;
  /// The outputs of `loss` are means over that share. The first is minimised, and all are reported.
  void prepare(models::Entry loss, const Minibatch& minibatch,
               const optim::OptimizerSettings& settings);
  optim::Optimizer& optimizer() { return descent_->optimizer(); }

  const Context& context_;
  Plan plan_{};
  optim::Variables weights_;
  optim::Variables statistics_;
  std::optional<models::Model> model_;

 private:
  std::optional<Descent> descent_;
};

/// Describes the checkpoint that training starts from as `run` would, with the same checks and
/// notes. `settings` are the recipe's keys that are also the family's settings.
models::Model describe_start(const Context& context, const Recipe::Names& settings);

/// The arrays below a path.
std::vector<Leaf> arrays_under(const Checkpoint& checkpoint, std::string_view path);

/// Throws if the recipe gives any of `keys` and so describes other weights than those found.
void check_same_network(const Context& context, const Recipe::Names& keys,
                        const std::vector<Leaf>& described, const std::vector<Leaf>& found);

/// The rate after a step or an update with this divergence: divided by 1.5 above twice the desired
/// one, and multiplied by 1.5 below half of it.
double adapt_rate(double rate, double kl, double desired_kl, double least, double most);

}  // namespace motoric::train::ppo
