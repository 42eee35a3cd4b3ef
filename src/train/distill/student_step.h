#pragma once

#include "train/descent.h"

namespace motoric::train {
class Recipe;
}

namespace motoric::train::distill {

/// The student's loss and its AdamW. For a chunk x₁, noise x₀ and a time t,
///
///     L = mean (v(t·x₁ + (1 − t)·x₀, t) − (x₁ − x₀))²
///       + aux_loss_weight · (mean (auxiliary − privileged)² + mean (physics − privileged)²)
///       + act_loss_weight · mean over the first `act_rows` rows of (v(0, 0) − x₁)²
///
/// The last term is ours. The defaults are the original's.
///
/// The loss's inputs are `proprio` [B, P], `privileged` [B, Q], `depth` [B, rows, columns,
/// channels], `actions` and `noise` [B, H, A], and `time` [B, 1].
class StudentStep : public Descent {
 public:
  struct Settings {
    std::size_t batch_size = 64;
    std::size_t chunk_size = 16;
    std::size_t image_rows = 64;
    std::size_t image_columns = 64;
    double aux_loss_weight = 0.1;
    double act_loss_weight = 0;
    std::size_t act_rows = 3;
    optim::OptimizerSettings optimizer{.schedule = {.peak = 3e-4}, .adam_weight_decay = 1e-4};

    /// Takes the loss's and the optimiser's keys, for a run of this many steps.
    void read(Recipe& recipe, std::uint64_t steps);
  };

  /// `weights` are the leaves under `student/params`, as `load_network` gives them.
  StudentStep(const optim::Variables& weights, const Settings& settings, kernels::Team& team,
              std::filesystem::path recipe = {});

  /// On what the loss's inputs hold.
  optim::Optimizer::Step operator()() {
    loss().run();
    return descend();
  }
};

}  // namespace motoric::train::distill
