#pragma once

#include "controller/pilot.h"
#include "sim/episodes.h"
#include "sim/policy_agent.h"
#include "sim/robot_task.h"

namespace motoric::sim {

/// A robot file's task under the controller of a real robot, which is its agent too. The simulated
/// readings reach the policy by the same wires, and its targets pass the same limits.
class ControlledRobot final : public RobotTask, public Agent {
 public:
  ControlledRobot(const robot::RobotFile& file, const std::filesystem::path& scene);

  /// `log`, unless it is empty, is a new file to record into.
  void open(const Location& location, const controller::ActorOptions& options,
            const std::filesystem::path& log);
  const controller::Actor& actor() { return pilot_.actor(); }
  /// Completes the log, and adds what the controller found.
  void finish(Summary& summary);

  void reset(std::uint64_t seed) override;
  /// The action is in the controller's targets already.
  robot::Score step(std::span<const float> action) override;

  std::size_t observation_size() const override { return observation_size_; }
  std::size_t action_size() const override { return RobotTask::action_size(); }
  void reset() override {}
  bool perceive() override;
  void act(std::span<const float> observation, std::span<float> action) override;
  /// Only if a scheduler has run dry. Any other fault has one more step, which is a fall.
  bool has_stopped() const override { return has_run_dry_; }

 private:
  void take_note(const ControlStatus& status);

  bool ramps_;
  controller::Pilot pilot_;
  std::size_t observation_size_ = 0;
  bool on_wall_clock_ = false;
  bool has_run_dry_ = false;
  Failures failures_{false};
  std::uint64_t steps_ = 0;
  robot::Values targets_;
  Faults faults_;
  robot::Names unfamiliar_;
};

}  // namespace motoric::sim
