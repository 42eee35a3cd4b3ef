#include "train/distill/learner.h"

#include "train/distill/adapt.h"
#include "train/distill/student.h"
#include "train/distill/teacher.h"
#include "train/ppo/learner.h"

namespace motoric::train::distill {

std::unique_ptr<Learner> make_learner(const Context& context) {
  const std::string stage =
      context.recipe.word("stage", std::nullopt, {"teacher", "student", "adapt"});
  if (stage == "teacher") return ppo::make_learner<Teacher>(context);
  if (stage == "adapt") return make_adapter(context);
  return make_student_learner(context);
}

}  // namespace motoric::train::distill
