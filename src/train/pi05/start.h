#pragma once

#include "data/demonstrations.h"
#include "models/model.h"
#include "openpi/surroundings.h"
#include "sim/carried_files.h"
#include "train/learner.h"
#include "train/pi05/architecture.h"
#include "train/pi05/loss.h"

namespace motoric::train::pi05 {

/// What a run begins with: the policy and module of `--from`, or new ones, and all that lies around
/// their weights. A resumed run comes to the same again.
class Start {
 public:
  /// Reads its keys.
  Start(const Context& context, std::span<const Stage> stages);
  bool will_have_module() const { return module_ || module_plan_; }
  /// Settles the rest. The others may be called after this.
  void fit_to(const data::Demonstrations& data);

  const std::optional<Checkpoint>& checkpoint() const { return checkpoint_; }
  const std::optional<Origin>& policy() const { return policy_; }
  const std::optional<Origin>& module() const { return module_; }
  const openpi::Surroundings& surroundings() const { return around_; }
  const Setup& setup() const { return setup_; }
  /// The settings, the statistics and the tokenizer, for each step to carry.
  sim::CarriedFiles files() const;

 private:
  void open_policy();
  void draw_policy(const data::Demonstrations& data);
  void measure_surroundings(const data::Demonstrations& data);
  void read_foresight(std::span<const Stage> stages);
  void take_module();

  const Context& context_;
  Recipe& recipe_;
  bool needs_module_;
  Overrides settings_;  ///< as the recipe gives them
  Overrides record_;    ///< as a checkpoint will have them
  std::optional<Checkpoint> checkpoint_;
  std::optional<models::Model> model_;
  std::optional<PolicyPlan> policy_plan_;
  std::optional<ModulePlan> module_plan_;
  bool measures_statistics_;
  std::optional<Origin> policy_;
  std::optional<Origin> module_;
  openpi::Surroundings around_{openpi::Robot::generic};
  std::string statistics_name_ = "assets/robot/norm_stats.json";
  std::string statistics_text_;
  Setup setup_;
};

}  // namespace motoric::train::pi05
