#pragma once

#include "train/learner.h"

namespace motoric::train::world_model {

/// How to gather episodes from an expert and its earlier checkpoints, as SimDist does.
struct Collection {
  /// In steps, with both ends included.
  struct Lengths {
    std::uint64_t least;
    std::uint64_t most;
  };

  std::filesystem::path task;  ///< empty for the expert's own
  Overrides task_overrides;    ///< of a robot file's keys
  Overrides sled_settings;
  std::uint64_t steps;
  /// Each has its own deviations of noise, and each episode is played in one of them.
  std::uint64_t environments;
  std::optional<std::uint64_t> episode_steps;
  double expert_share;
  std::uint64_t earlier_checkpoints;  ///< the most that are used
  double earlier_until;               ///< as a part of the expert's step number
  double least_noise;
  double most_noise;
  Lengths burst;
  Lengths pause;
  double quiet_share;
  bool leading_copies;
  /// What turns the critic's output into a sum of the task's rewards.
  std::optional<double> value_scale;
};

/// Reads the recipe's `collect.*` and `task`, and the sled's settings. It opens no file.
Collection read_collection(const Context& context);

/// Leaves in `folder` a raw_data.hdf5, its system.yaml, and the files that the task's checkpoints
/// carry. The expert is `context.from`. The data depend on neither the threads nor interruptions,
/// and if they are there already it returns at once.
void collect(const Collection& collection, const Context& context,
             const std::filesystem::path& folder);

}  // namespace motoric::train::world_model
