#pragma once

#include "sim/carried_files.h"
#include "sim/environments.h"
#include "train/learner.h"

namespace motoric::train {

/// The task that a recipe names.
struct TaskSource {
  sim::Environments::MakeTask make;
  sim::Environments::MakeTask make_for_evaluation;
  /// For each checkpoint to carry.
  sim::CarriedFiles files;
};

/// Reads the recipe's `task` and the keys that go with it, and records what a resumed run must find
/// unchanged.
TaskSource open_task(const Context& context);

}  // namespace motoric::train
