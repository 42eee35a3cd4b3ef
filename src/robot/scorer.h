#pragma once

#include "robot/robot.h"

namespace motoric::robot {

/// How one step went.
struct Score {
  double reward = 0;
  bool fallen = false;
  std::optional<bool> succeeded;  ///< if the episode ended here; nothing where that is undefined
};

/// Judges the state after a step by the file's `reward`, `fall` and `success`, free of noise.
class Scorer {
 public:
  explicit Scorer(const Robot& robot)
      : reward_(robot.reward), fall_(robot.fall), success_(robot.success) {}

  Score score(const Readings& readings, const Memory& memory) noexcept;

 private:
  std::vector<RewardTerm> reward_;
  std::vector<Condition> fall_;
  std::vector<Condition> success_;
};

}  // namespace motoric::robot
