#pragma once

#include "robot/robot.h"
#include "train/task_source.h"
#include "train/world_model/collect.h"

namespace motoric::train::world_model {

/// How an expert's observation lies at the end of a task's.
struct ExpertView {
  std::size_t frame_size;
  std::size_t critic_size;  ///< of the terms that follow the frame
  robot::History history;   ///< of frames, which the task does not stack

  std::size_t policy_size() const { return frame_size * history.length; }
  std::size_t width() const { return policy_size() + critic_size; }
  /// Brings `seen` up to date. At an episode's start it is empty.
  void observe(std::span<const float> observation, std::vector<float>& seen) const;
};

/// One task that shows both a world model and an expert what each observes.
struct CollectionTask {
  /// Its `observation_parts` are the world model's.
  sim::Environments::MakeTask make;
  ExpertView view;
  /// The task as the world model's controller needs it.
  sim::CarriedFiles files;
};

CollectionTask open_collection_task(const Collection& collection, const Context& context,
                                    const Checkpoint& expert);

}  // namespace motoric::train::world_model
