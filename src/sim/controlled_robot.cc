#include "sim/controlled_robot.h"

#include "core/error.h"

namespace motoric::sim {
namespace {

bool read_start(const std::optional<robot::Field>& start) {
  return start && start->word({"policy", "ramp"}) == 1;
}

}  // namespace

ControlledRobot::ControlledRobot(const robot::RobotFile& file, const std::filesystem::path& scene)
    : RobotTask(file, scene),
      ramps_(read_start(file.root().find("start"))),
      pilot_(loop(), *this,
             {inventory(), robot().joints.names, drives().kp(), drives().kd(), &noise()}),
      targets_(robot().joints.size()) {}

void ControlledRobot::open(const Location& location, const controller::ActorOptions& options,
                           const std::filesystem::path& log) {
  pilot_.seat(location, options);
  observation_size_ = actor().observation_size();
  on_wall_clock_ = options.timing && options.timing->on_wall_clock;
  failures_ = Failures(on_wall_clock_);
  if (!log.empty()) pilot_.open_log(log, format_yaml(file()));
}

void ControlledRobot::reset(std::uint64_t seed) {
  place(seed);
  pilot_.wiring().load(readings());
  pilot_.restart(ramps_);
}

bool ControlledRobot::perceive() {
  pilot_.wiring().load(readings());
  if (flight::Recorder* recorder = pilot_.recorder()) recorder->wait_for_room();
  return pilot_.status().mode != Mode::running || pilot_.actor().perceive() || on_wall_clock_;
}

void ControlledRobot::act(std::span<const float> /*observation*/, std::span<float> action) {
  const double now = static_cast<double>(steps_++) * control_period();
  take_note(pilot_.step(now, now));
  std::ranges::copy(loop().memory().action, action.begin());
}

void ControlledRobot::take_note(const ControlStatus& status) {
  has_run_dry_ = status.fault == Fault::policy && actor().scheduler() != nullptr;
  const bool is_error =
      (status.fault == Fault::policy && !has_run_dry_) || status.fault == Fault::invalid_reading;
  failures_.check(actor(), is_error ? status.culprit : nullptr);
  if (status.mode == Mode::fallback && !has_run_dry_) {
    ++faults_[{status.fault, status.culprit}];
    if (status.fault != Fault::unfamiliar) loop().observe(readings(), &noise());
  }
  for (const char* name : status.unfamiliar) {
    if (std::ranges::count(unfamiliar_, name) == 0) unfamiliar_.emplace_back(name);
  }
}

robot::Score ControlledRobot::step(std::span<const float> /*action*/) {
  const auto each = [&](double JointTarget::* part) -> const robot::Values& {
    std::ranges::transform(pilot_.targets(), targets_.begin(), part);
    return targets_;
  };
  robot::Score score;
  if (pilot_.status().mode == Mode::fallback) {
    score = damp(each(&JointTarget::kd));
    score.fallen = true;
    if (score.succeeded) score.succeeded = false;
  } else {
    score = drive(
        each(robot().action.sets_positions() ? &JointTarget::position : &JointTarget::effort));
  }
  // The controller will not come to see the last state, which a record has a row for.
  if (score.fallen) loop().observe(readings(), &noise());
  return score;
}

void ControlledRobot::finish(Summary& summary) {
  pilot_.close_log();
  summary.faults = faults_;
  summary.unfamiliar = unfamiliar_;
}

}  // namespace motoric::sim
