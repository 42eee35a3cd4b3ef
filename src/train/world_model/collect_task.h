#pragma once

#include "robot/signal.h"
#include "train/task_source.h"
#include "train/world_model/collect.h"

namespace motoric::train::world_model {

/// Where in a task's observation an expert finds its own, followed by its critic's terms.
struct ExpertView {
  std::size_t first;
  std::size_t policy_size;
  std::size_t width;
};

/// One task that shows both a world model and an expert what each observes.
struct CollectionTask {
  /// Its `observation_parts` are the world model's.
  sim::Environments::MakeTask make;
  ExpertView view;
  robot::Bounds clip;  ///< of the action
  /// The task as the world model's controller needs it.
  sim::CarriedFiles files;
};

CollectionTask open_collection_task(const Collection& collection, const Context& context,
                                    const Checkpoint& expert);

}  // namespace motoric::train::world_model
