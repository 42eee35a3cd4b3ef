#include <array>

#include "train/learner.h"
#include "train/ppo/brax/algorithm.h"
#include "train/ppo/learner.h"
#include "train/ppo/musclemimic/algorithm.h"

namespace motoric::train {

std::span<const LearnerKind> learner_kinds() {
  static constexpr std::array table{
      LearnerKind{"brax_ppo", ppo::make_learner<ppo::brax::Algorithm>},
      LearnerKind{"mlp_ppo", ppo::make_learner<ppo::musclemimic::Algorithm>},
      LearnerKind{"residual_ppo", ppo::make_learner<ppo::musclemimic::Algorithm>},
      LearnerKind{"recurrent_ppo", ppo::make_learner<ppo::musclemimic::Algorithm>},
  };
  return table;
}

}  // namespace motoric::train
