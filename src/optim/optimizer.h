#pragma once

#include "optim/cluster.h"
#include "optim/newton_schulz.h"
#include "optim/schedule.h"
#include "optim/variables.h"

namespace motoric::optim {

struct OptimizerSettings {
  struct Muon {
    double beta = 0.95;
    bool nesterov = true;  ///< for the leaves that Adam takes, too
    std::size_t ns_steps = 5;
    bool adaptive = false;
    double weight_decay = 0;
  };

  Schedule schedule;
  std::optional<double> max_gradient_norm;
  double adam_beta2 = 0.999;
  double adam_epsilon = 1e-8;
  double adam_weight_decay = 0;
  /// If it is there, Muon takes the leaves of two axes, and Adam the rest.
  std::optional<Muon> muon;
};

/// What optax (github.com/google-deepmind/optax) writes as
///   apply_if_finite(chain(clip_by_global_norm, adamw or contrib.muon))
/// with the same state, in the same tree.
class Optimizer {
 public:
  struct Step {
    double gradient_norm;  ///< before clipping
    double rate;
    bool was_taken;  ///< not if the gradient held a NaN or an infinity
  };

  /// In a cluster, each process gives `step` the same gradient, and they share out Muon's matrices.
  Optimizer(const OptimizerSettings& settings, const Variables& weights, kernels::Team& team,
            Cluster& cluster = Cluster::alone());

  /// Moves the weights, for `scale` times the gradient.
  Step step(const Variables& gradient, double scale = 1);

  Schedule& schedule() { return settings_.schedule; }
  /// The steps that the schedule has counted.
  std::uint64_t schedule_position() const { return adam_.scheduled; }
  void restart_schedule() { adam_.scheduled = muon_.scheduled = 0; }
  /// In a row.
  std::size_t skipped_steps() const { return notfinite_count_; }

  /// The path under `mu` and `nu` of the weight at this path.
  using Naming = std::function<Path(const Path& weight)>;
  /// Adds the state, under `opt_state`.
  void describe(LiveTree& tree, const Naming& naming);
  /// False, with nothing changed, if the checkpoint has no state of this kind of optimiser. A
  /// schedule that it lacks starts at its beginning.
  bool restore(const Checkpoint& checkpoint, const Naming& naming);

  /// What a saved tree shows of the settings.
  struct Saved {
    bool is_muon;
    bool has_schedule;
  };
  static std::optional<Saved> recognise(const Checkpoint& checkpoint);

 private:
  struct Counts {
    std::int32_t moments = 0;
    std::int32_t scheduled = 0;
  };

  bool is_muons(std::size_t leaf) const;
  void share_out_matrices();
  double begin_step(Counts& counts) const;
  void step_adam(const Variables& gradient, double scale, double rate);
  void step_muon(const Variables& gradient, double scale, double rate);

  OptimizerSettings settings_;
  const Variables& weights_;
  Arithmetic arithmetic_;
  Cluster& cluster_;
  std::vector<std::size_t> owners_;  ///< for each of Muon's leaves, the process that updates it
  Variables mu_;
  Variables nu_;                    ///< of Adam's leaves
  std::vector<std::size_t> adams_;  ///< the leaves that those are
  Counts adam_;
  Counts muon_;
  NewtonSchulz::Coefficients ns_coefficients_{3.4445F, -4.775F, 2.0315F};
  std::optional<NewtonSchulz> orthogonalise_;
  kernels::Memory momentum_;
  std::int32_t notfinite_count_ = 0;
  std::int32_t total_notfinite_ = 0;
  bool last_finite_ = true;
};

}  // namespace motoric::optim
