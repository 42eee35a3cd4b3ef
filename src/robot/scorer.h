#pragma once

#include "robot/robot.h"

namespace motoric::robot {

/// How one step went.
struct Score {
  double reward = 0;
  bool fallen = false;
  std::optional<bool> succeeded;  ///< if the episode ended here; nothing where that is undefined
  bool finished = false;          ///< the task has come to its own end, such as a clip's last frame
};

/// Judges the state after a step by the file's `reward`, `fall` and `success`, free of noise.
class Scorer {
 public:
  explicit Scorer(const Robot& robot);

  Score score(const Readings& readings, const Memory& memory) noexcept;

 private:
  double reward(const Readings& readings, const Memory& memory, bool has_fallen) noexcept;

  std::vector<RewardTerm> reward_;
  std::optional<double> floor_;
  double standing_below_;
  std::vector<Condition> fall_;
  std::vector<Condition> success_;
};

}  // namespace motoric::robot
