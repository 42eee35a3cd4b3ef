#pragma once

#include "train/learner.h"

namespace motoric::train::distill {

/// Teaches the student what the teacher of `--from` does: by cloning, and then by DAgger (Ross,
/// Gordon and Bagnell, arXiv 1011.0686).
std::unique_ptr<Learner> make_student_learner(const Context& context);

}  // namespace motoric::train::distill
