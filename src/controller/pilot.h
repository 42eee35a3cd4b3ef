#pragma once

#include <atomic>
#include <mutex>

#include "control/mailboxes.h"
#include "controller/actor.h"
#include "controller/cadence.h"
#include "controller/guard.h"
#include "controller/monitor.h"
#include "controller/shaper.h"
#include "controller/wiring.h"
#include "flight/recorder.h"
#include "robot/control_loop.h"

namespace motoric::controller {

/// The controller's state machine, on a robot and in a simulation alike:
///
///     damping → ramping → standing → running,   and from any of the last three → fallback
///
/// Its calls are Controller's.
class Pilot {
 public:
  enum class Wish { damp, stand, run };

  struct Setup {
    const robot::Inventory& inventory;
    robot::Names joints;  ///< the driver's
    robot::Values kp;     ///< for the robot's joints
    robot::Values kd;
    Random* noise = nullptr;  ///< for the sensors of a simulation
  };

  /// `loop` and `sight` must outlive this. It steps only once it has a policy.
  Pilot(robot::ControlLoop& loop, Sight& sight, const Setup& setup);

  /// For any thread. Opens a policy, checks it, leaves it for the next step, and gives its number.
  std::uint64_t seat(const Location& location, const ActorOptions& options);
  /// After the first `seat`, so that a policy that is refused leaves no file.
  void open_log(const std::filesystem::path& path, std::string robot_file);
  void close_log();
  flight::Recorder* recorder() { return recorder_.get(); }

  Wiring& wiring() { return wiring_; }
  Actor& actor() { return *seats_.read()->actor; }

  void wish(Wish wish) noexcept;
  void clear() noexcept;
  /// For a simulation's new episode: forgets any fault, and ramps, or else runs at once.
  void restart(bool ramps) noexcept;

  const ControlStatus& step(double now, double measured) noexcept;
  const ControlStatus& status() const { return status_; }
  std::span<const JointTarget> targets() const { return targets_; }
  bool is_due(double time) const noexcept;

 private:
  struct Seat {
    std::unique_ptr<Actor> actor;
    flight::PolicyRecord record;
    std::span<const float> usual_mean;
    std::span<const float> usual_deviation;
  };

  void take_seat() noexcept;
  Finding inspect(const Cadence::Beat& beat, double age) noexcept;
  void follow_wish(Wish wish, const Cadence::Beat& beat) noexcept;
  void enter(Mode mode) noexcept;
  Finding take_turn() noexcept;
  Finding act(std::span<const float> observation) noexcept;
  void move(const Cadence::Beat& beat) noexcept;
  void write_targets() noexcept;
  void record_outcome() noexcept;

  robot::ControlLoop& loop_;
  const robot::Robot& robot_;
  Sight& sight_;
  Random* noise_;
  robot::Names joints_;
  robot::Values kp_;
  robot::Values kd_;
  robot::Values damping_;

  Wiring wiring_;
  Cadence cadence_;
  Shaper shaper_;
  Monitor monitor_;
  std::vector<float> action_;
  std::vector<JointTarget> targets_;
  ControlStatus status_;
  double ramp_time_ = 0;
  double ramped_ = 0;
  double dry_time_ = 0;
  std::uint64_t steps_ = 0;
  bool is_fresh_ = true;  ///< the policy has not acted since it was reset

  std::atomic<Wish> wish_ = Wish::damp;
  std::atomic<bool> is_stop_pending_ = false;  ///< so that no later wish can hide one
  std::atomic<bool> is_latched_ = false;

  std::mutex seating_;  ///< among those who seat a policy, and never the control thread
  std::uint64_t seated_ = 0;
  Newest<std::shared_ptr<Seat>> seats_{nullptr};

  std::unique_ptr<flight::Recorder> recorder_;
  std::optional<std::array<std::uint64_t, 7>> recorded_status_;
};

}  // namespace motoric::controller
