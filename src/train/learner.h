#pragma once

#include <memory>
#include <span>

#include "checkpoint/writer.h"
#include "core/random.h"
#include "kernels/team.h"
#include "optim/cluster.h"
#include "report/metrics.h"
#include "train/recipe.h"

namespace motoric::train {

/// What a learner is made from. All of it outlives the learner.
struct Context {
  Recipe& recipe;
  std::string family;
  /// The run's folder.
  std::filesystem::path out;
  /// `--from` as this run was first given it, or empty.
  std::filesystem::path from;
  std::uint64_t seed;
  /// The recipe's `updates`, which replaces the learner's own measure of a run's length.
  std::optional<std::uint64_t> updates;
  /// What `--from` names, or the newest step of a run that is resumed.
  std::optional<Checkpoint> start;
  /// That step's `resume` item, but only if its run is resumed.
  std::optional<Checkpoint> resumed;
  kernels::Team& team;
  optim::Cluster& cluster = optim::Cluster::alone();
};

/// A step to save. It reads the learner's memory, so it lasts until the next update.
struct Snapshot {
  std::string step;
  /// The original system's items and side files.
  Contents contents;
  /// What else exact resuming needs.
  OutputTree resume;
  /// The task's, for the step to carry. They are not checked when it loads, so users may edit them.
  std::vector<std::pair<std::string, std::string>> task_files;
};

/// A way to train. The one loop in train.cc does the rest: reporting, saving and resuming. In a
/// cluster each process has one, and makes the same calls.
class Learner {
 public:
  struct Plan {
    std::uint64_t updates;
    std::uint64_t steps_per_update;
    std::uint64_t evaluations;         ///< besides the one before the first update
    std::vector<std::string> columns;  ///< all that `update` and `evaluate` may report
    std::vector<std::string> curves;   ///< those that show progress, the best measure first
    std::string curve_label;
    std::optional<std::uint64_t> evaluation_interval;  ///< in updates; else they are evenly spread
    std::string entry;  ///< the one that shows what was learned, unless that is the default
  };

  virtual ~Learner() = default;

  virtual Plan plan() const = 0;
  /// `random` depends only on the seed and the update's number.
  virtual Metrics update(Random& random) = 0;
  /// Leaves training as it was.
  virtual Metrics evaluate() = 0;
  virtual Snapshot snapshot() = 0;
};

struct LearnerKind {
  std::string_view family;
  /// Reads its keys and calls the recipe's `finish`, before any work.
  std::unique_ptr<Learner> (*make)(const Context& context);
  bool runs_on_clusters = false;
  /// Whether `--from` may name a policy of another family, for it to learn from.
  bool takes_an_expert = false;
};

std::span<const LearnerKind> learner_kinds();

}  // namespace motoric::train
