#pragma once

#include <functional>
#include <map>

#include "optim/routine.h"
#include "sim/environments.h"
#include "train/ppo/deal.h"

namespace motoric::train::ppo {

/// Where an update takes its random choices from.
struct Draws {
  static Draws from(Random& random);

  /// Gives the part that begins at `first` of `total` normal draws.
  std::function<void(std::span<float>, std::size_t first, std::size_t total)> fill_normal;
  std::function<Indices(std::size_t count)> permutation;
};

/// A policy at work in many environments. Its routine takes `obs` and `noise`, and gives `control`
/// for the environments; a recurrent one also takes `hidden` and `reset`, and gives `next_hidden`.
class Actor {
 public:
  Actor(optim::Routine routine, optim::Share envs) : routine_(std::move(routine)), envs_(envs) {}

  const optim::Routine& routine() const { return routine_; }
  std::size_t envs() const { return envs_.size; }

  /// It sees the first part of each row of observations. Without draws it takes the mean action.
  std::span<const float> act(std::span<const float> observations, const Draws* draws);
  /// Carries the state on past the step that followed.
  void advance(std::span<const sim::Outcome> outcomes);

  void describe(optim::LiveTree& tree) const;

 private:
  optim::Routine routine_;
  optim::Share envs_;
};

/// Some steps of experience in this process's environments, as columns [step, environment, …].
///
/// There are `reward`, `done` and `fallen`; the actor's `obs`, `reset` and outputs, with one more
/// step for the state in which the rollout ends; and its `hidden` before the first step.
class Rollout {
 public:
  using Step = std::function<std::span<const sim::Outcome>(std::span<const float> actions)>;

  Rollout(const Actor& actor, std::size_t steps);

  std::size_t steps() const { return steps_; }
  std::size_t envs() const { return envs_; }

  /// `step` moves the environments on, and writes what they show then to the same `observations`.
  void collect(Actor& actor, std::span<const float> observations, const Step& step,
               const Draws& draws);

  /// From step `first` up to step `end`, or all the steps that were acted in.
  std::span<float> column(const std::string& name, std::size_t first, std::size_t end) const;
  std::span<float> column(const std::string& name) const { return column(name, 0, steps_); }
  /// A column of one number for each sample, made at its first use.
  std::span<float> add_column(const std::string& name);

  /// Copies samples of a column, unless `out` is empty.
  void gather(const std::string& name, const Deal& deal, std::span<float> out) const;

 private:
  struct Column {
    std::size_t width;
    kernels::Memory values;
  };

  void add(const std::string& name, std::size_t steps, std::size_t width);
  void record(const optim::Routine& actor, std::size_t step);

  std::size_t steps_;
  std::size_t envs_;
  std::map<std::string, Column> columns_;
};

/// Fills the columns `advantage` and `target`. The end of an episode is terminal, whatever its
/// cause.
void estimate_advantages(Rollout& rollout, double gamma, double lambda);

}  // namespace motoric::train::ppo
