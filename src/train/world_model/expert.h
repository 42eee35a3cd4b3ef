#pragma once

#include "motoric/runner.h"
#include "train/world_model/collect_task.h"

namespace motoric::train::world_model {

/// A trained policy, its critic, and the policies from earlier in its run.
struct Experts {
  Experts(const Collection& collection, const Checkpoint& expert);

  /// Throws unless all of them fit a task.
  void check(const ExpertView& view, std::size_t action_size) const;

  std::vector<std::filesystem::path> steps;  ///< the expert's first
  std::vector<Policy> actors;                ///< one for each step
  Policy critic;
  /// What turns the critic's output into a sum of the task's rewards.
  double value_scale;
};

/// Runs a policy on one observation at a time.
class Advisor {
 public:
  /// An empty `output` is the first.
  explicit Advisor(const Policy& policy, const std::string& output = {});

  void reset() { runner_.reset(); }
  /// The policy's inputs lie side by side at the start of `observation`. Gives nothing if the
  /// network overflows.
  std::span<const float> operator()(std::span<const float> observation);

 private:
  Runner runner_;
  std::vector<std::span<float>> inputs_;
  std::string output_;
};

}  // namespace motoric::train::world_model
