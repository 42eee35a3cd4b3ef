#pragma once

#include "optim/initializers.h"
#include "optim/optimizer.h"
#include "train/learner.h"

namespace motoric::train::distill {

/// The sizes that a task gives the networks.
struct Spaces {
  std::size_t proprio;
  std::size_t privileged;
  std::size_t actions;
  Shape image;  ///< rows, columns and channels; a teacher needs none
};

/// Throws, saying why, unless the teacher in the run's first checkpoint has the task's sizes.
void check_teacher_fits(const Context& context, const Spaces& spaces);

/// The keys that shape each network.
const Recipe::Names& teacher_keys();
const Recipe::Names& student_keys();

/// These read those keys, whose defaults are the original's sizes.
optim::Blueprint design_teacher(Recipe& recipe, const Spaces& spaces);
optim::Blueprint design_student(Recipe& recipe, const Spaces& spaces);

/// The weights of "teacher" or "student"; none if the checkpoint lacks that network.
optim::Variables load_network(const Checkpoint& checkpoint, std::string_view network);

/// The original saves no state of an optimiser, so ours lies in the `resume` item. A run that is
/// not resumed takes its moments, if they are of these weights, and begins its own schedule.
void load_optimizer(const Context& context, const optim::Variables& weights,
                    optim::Optimizer& optimizer);
void describe_optimizer(optim::LiveTree& resume, optim::Optimizer& optimizer);

}  // namespace motoric::train::distill
