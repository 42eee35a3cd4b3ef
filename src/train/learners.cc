#include <array>

#include "train/distill/learner.h"
#include "train/learner.h"
#include "train/pi05/learner.h"
#include "train/ppo/brax/algorithm.h"
#include "train/ppo/learner.h"
#include "train/ppo/musclemimic/algorithm.h"
#include "train/world_model/learner.h"

namespace motoric::train {

std::span<const LearnerKind> learner_kinds() {
  static constexpr std::array table{
      LearnerKind{"brax_ppo", ppo::make_learner<ppo::brax::Algorithm>, true},
      LearnerKind{"mlp_ppo", ppo::make_learner<ppo::musclemimic::Algorithm>, true},
      LearnerKind{"residual_ppo", ppo::make_learner<ppo::musclemimic::Algorithm>, true},
      LearnerKind{"recurrent_ppo", ppo::make_learner<ppo::musclemimic::Algorithm>, true},
      LearnerKind{"distill", distill::make_learner},
      LearnerKind{"world_model", world_model::make_learner, false, true},
      LearnerKind{"pi05", pi05::make_learner},
  };
  return table;
}

}  // namespace motoric::train
