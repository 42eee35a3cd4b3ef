#include "controller/pilot.h"

#include <cmath>
#include <utility>

#include "control/compiled_policy.h"
#include "controller/direct_actor.h"
#include "core/array.h"
#include "core/error.h"
#include "kernels/isa.h"

namespace motoric::controller {
namespace {

/// The sizes of another sight, and black images. The real one is the control thread's alone.
class Blindfold final : public Sight {
 public:
  Blindfold(const Sight& sight, std::span<const float> usual) : sight_(sight), values_(width()) {
    std::copy_n(usual.begin(), std::min(usual.size(), values_.size()), values_.begin());
  }

  std::size_t action_size() const override { return sight_.action_size(); }
  std::size_t width() const override { return sight_.width(); }
  std::size_t policy_size() const override { return sight_.policy_size(); }
  std::span<const robot::Camera> cameras() const override { return sight_.cameras(); }
  std::span<const float> observation() const override { return values_; }
  void look(std::size_t /*camera*/, std::span<float> image) override {
    std::ranges::fill(image, 0.0F);
  }

 private:
  const Sight& sight_;
  std::vector<float> values_;
};

/// Steps a runner of its own once, on the mean observation of training.
void try_policy(const std::string& location, const Policy& policy, const Sight& sight,
                std::size_t threads) {
  Blindfold blind(sight, CompiledPolicy::of(policy).usual_mean);
  DirectActor actor(policy, {.threads = threads}, &blind, 1, [](std::string_view) {});
  std::vector<float> action(actor.action_size());
  const Status status =
      actor.act(blind.observation().first(actor.observation_size()), action).status;
  if (status != Status::ok) {
    fail("{}: gives no action in a trial step: {}; `motoric verify` checks its weights", location,
         describe(status));
  }
}

/// The least that is above zero: for a joint that the file does not list, and so says nothing of.
double gentlest(const robot::Values& damping) {
  double least = 0;
  for (const double kd : damping) {
    if (kd > 0 && (least == 0 || kd < least)) least = kd;
  }
  return least;
}

}  // namespace

Pilot::Pilot(robot::ControlLoop& loop, Sight& sight, const Setup& setup)
    : loop_(loop),
      robot_(loop.robot()),
      sight_(sight),
      noise_(setup.noise),
      joints_(setup.joints),
      kp_(setup.kp),
      kd_(setup.kd),
      damping_(robot_.safety.damping.empty() ? kd_ : robot_.safety.damping),
      wiring_(robot_, setup.inventory, joints_),
      cadence_(robot_.control_period),
      shaper_(robot_),
      monitor_(robot_),
      action_(robot_.action.size()),
      targets_(joints_.size(), {.kd = gentlest(damping_)}) {
  write_targets();
}

std::uint64_t Pilot::seat(const Location& location, const ActorOptions& options) {
  const auto seat = std::make_shared<Seat>(Seat{open_actor(location, sight_, options)});
  robot_.check_policy(seat->actor->observation_size(), seat->actor->action_size());
  seat->record = {.location = location.name,
                  .entry = options.policy.entry,
                  .settings = options.policy.settings,
                  .sample = options.runner.sample,
                  .seed = options.runner.seed,
                  .is_scheduled = options.timing.has_value()};
  if (const Policy* policy = seat->actor->policy()) {
    try_policy(location.name, *policy, sight_, options.runner.threads);
    const CompiledPolicy& compiled = CompiledPolicy::of(*policy);
    seat->record.location = absolute(compiled.location);  // A run's newest step will change.
    seat->usual_mean = compiled.usual_mean;
    seat->usual_deviation = compiled.usual_deviation;
    seat->record.instruction_set = cap_of(*compiled.executable.isa);
  }

  const std::scoped_lock lock(seating_);
  seat->record.number = seated_++;
  if (recorder_) recorder_->add_policy(seat->record);
  seats_.write(seat);
  seats_.release();
  if (seat->record.number == 0) take_seat();
  return seat->record.number;
}

void Pilot::open_log(const std::filesystem::path& path, std::string robot_file) {
  flight::Manifest manifest{.robot_file = std::move(robot_file),
                            .period = robot_.control_period,
                            .joints = joints_,
                            .parts = sight_.observation_parts(),
                            .width = sight_.width(),
                            .action_size = action_.size(),
                            .cameras = {sight_.cameras().begin(), sight_.cameras().end()}};
  for (const Wiring::Wire& wire : wiring_.wires())
    manifest.readings.push_back({wire.reading ? wire.name : "sensor_" + wire.name, wire.size});
  if (!robot_.command.empty()) manifest.readings.push_back({"command", robot_.command.size()});
  recorder_ = std::make_unique<flight::Recorder>(path, manifest);
  recorder_->add_policy(seats_.read()->record);
}

void Pilot::close_log() {
  if (const std::unique_ptr<flight::Recorder> closing = std::move(recorder_)) closing->finish();
}

void Pilot::wish(Wish wish) noexcept {
  if (wish == Wish::damp) is_stop_pending_ = true;
  wish_ = wish;
}

void Pilot::clear() noexcept {
  if (!is_latched_) return;
  wish_ = Wish::damp;  // A start that was asked for meanwhile must not come as a surprise.
  is_latched_ = false;
}

void Pilot::restart(bool ramps) noexcept {
  is_latched_ = false;
  wish_ = Wish::run;
  enter(Mode::damping);
  if (ramps || wiring_.update() != nullptr) return;
  cadence_.restart();
  shaper_.begin(wiring_.readings());
  enter(Mode::running);
}

bool Pilot::is_due(double time) const noexcept {
  return status_.mode == Mode::running && cadence_.is_due(time);
}

const ControlStatus& Pilot::step(double now, double measured) noexcept {
  if (recorder_) recorder_->add_readings(now, measured, wiring_.values(), loop_.command());
  status_.acted = false;
  take_seat();
  if (status_.mode == Mode::fallback && !is_latched_) enter(Mode::damping);
  const Wish wish = is_stop_pending_.exchange(false) ? Wish::damp : wish_.load();
  if (status_.mode != Mode::fallback) {
    if (wish == Wish::damp && status_.mode != Mode::damping) enter(Mode::damping);
    if (status_.mode == Mode::damping) cadence_.restart();
    const Cadence::Beat beat = cadence_.beat(now);
    status_.missed_steps += beat.missed;

    Finding finding = inspect(beat, now - measured);
    if (!finding) follow_wish(wish, beat);
    if (!finding && beat.is_due && wish != Wish::damp) finding = take_turn();
    if (!finding) move(beat);
    if (finding && wish != Wish::damp) enter(Mode::fallback);
    status_.fault = finding.fault;
    status_.culprit = finding.culprit;
  }
  status_.unfamiliar = monitor_.named();
  write_targets();
  if (recorder_) record_outcome();
  return status_;
}

void Pilot::take_seat() noexcept {
  if (!seats_.refresh()) return;
  status_.policy = seats_.read()->record.number;
  is_fresh_ = true;
}

Finding Pilot::inspect(const Cadence::Beat& beat, double age) noexcept {
  const robot::Safety& safety = robot_.safety;
  if (!beat.is_valid) return {Fault::invalid_time, "now"};
  if (beat.lately_missed > safety.missed) return {Fault::missed_deadline, "now"};
  if (const char* name = wiring_.update()) return {Fault::invalid_reading, name};
  if (!std::ranges::all_of(loop_.command(), [](double value) { return std::isfinite(value); }))
    return {Fault::invalid_reading, "command"};
  if (const bool is_recent = std::abs(age) <= safety.stale; !is_recent)
    return {Fault::stale_reading, "measured"};
  for (const auto& [camera, pixels] : actor().feed().images()) {
    if (!sight_.has_image(camera))
      return {Fault::invalid_reading, sight_.cameras()[camera].name.c_str()};
  }
  if (const Finding finding = check_limits(robot_, wiring_.readings())) return finding;
  return status_.mode == Mode::damping ? check_start(robot_, wiring_.readings()) : Finding();
}

void Pilot::follow_wish(Wish wish, const Cadence::Beat& beat) noexcept {
  if (wish == Wish::damp) return;
  if (status_.mode == Mode::damping) {
    shaper_.begin(wiring_.readings());
    enter(Mode::ramping);
  } else if (status_.mode == Mode::running && wish == Wish::stand) {
    enter(Mode::ramping);
  } else if (status_.mode == Mode::ramping) {
    ramped_ += beat.gap;
  }
  if (status_.mode == Mode::ramping && ramped_ >= ramp_time_) {
    enter(Mode::standing);
    if (ramp_time_ > 0) return;  // Its last stretch is motion enough for one call.
  }
  if (status_.mode == Mode::standing && wish == Wish::run && beat.is_due) enter(Mode::running);
}

void Pilot::enter(Mode mode) noexcept {
  status_.mode = mode;
  status_.is_holding = status_.is_position_limited = status_.is_rate_limited = false;
  switch (mode) {
    case Mode::damping:
      monitor_.reset();
      status_.fault = Fault::none;
      break;
    case Mode::ramping:
      loop_.reset();
      ramp_time_ = shaper_.aim_at_rest();
      ramped_ = 0;
      break;
    case Mode::standing: shaper_.advance(1); break;
    case Mode::running:
      loop_.reset();
      actor().reset();
      dry_time_ = 0;
      is_fresh_ = true;
      break;
    case Mode::fallback: is_latched_ = true;
  }
}

Finding Pilot::take_turn() noexcept {
  if (status_.mode != Mode::running) loop_.amend(shaper_.present());
  loop_.observe(wiring_.readings(), noise_);
  // A robot that is still getting up is rightly unlike one in training.
  if (status_.mode == Mode::ramping) return {};
  const Seat& seat = *seats_.read();
  monitor_.watch(loop_.whole_observation(), seat.usual_mean, seat.usual_deviation);
  if (robot_.safety.unfamiliar.stops && !monitor_.named().empty())
    return {Fault::unfamiliar, monitor_.named().front()};
  return status_.mode == Mode::running ? act(loop_.whole_observation()) : Finding();
}

Finding Pilot::act(std::span<const float> observation) noexcept {
  if (actor().perceive()) {
    for (const auto& [camera, pixels] : actor().feed().images()) {
      if (!is_finite(pixels))
        return {Fault::invalid_reading, sight_.cameras()[camera].name.c_str()};
      if (recorder_) recorder_->add_image(camera, pixels);
    }
  }
  const Actor::Outcome outcome =
      actor().act(observation.first(actor().observation_size()), action_);
  if (outcome.status != Status::ok) return {Fault::policy, describe(outcome.status)};
  status_.is_holding = outcome.kind != Tick::Kind::acting;
  dry_time_ = status_.is_holding ? dry_time_ + robot_.control_period : 0;
  if (outcome.kind == Tick::Kind::stopped || dry_time_ > robot_.safety.dry) {
    const bool has_failed = actor().scheduler()->statistics().failures > 0;
    return {Fault::policy, has_failed ? "its inference fails" : "no chunk came in time"};
  }
  if (!outcome.has_action) {
    shaper_.aim(shaper_.goal());
    return {};
  }

  const Shaper::Cuts cuts = shaper_.aim(loop_.act(action_));
  loop_.amend(shaper_.goal());
  status_.acted = !status_.is_holding;
  status_.is_position_limited = cuts.position;
  status_.is_rate_limited = cuts.rate;
  if (recorder_) {
    recorder_->add_policy_step(
        {steps_, status_.policy, is_fresh_, sight_.prompt(), observation, action_});
  }
  ++steps_;
  is_fresh_ = false;
  return {};
}

void Pilot::move(const Cadence::Beat& beat) noexcept {
  if (status_.mode == Mode::ramping) shaper_.advance(ease(ramped_ / ramp_time_));
  if (status_.mode != Mode::running) return;
  if (!robot_.action.interpolates) return shaper_.advance(1);
  shaper_.glide(beat.fraction, std::max(beat.gap, beat.usual_gap));
}

void Pilot::write_targets() noexcept {
  const bool sets_positions = robot_.action.sets_positions();
  const bool is_driven = status_.mode != Mode::damping && status_.mode != Mode::fallback;
  for (std::size_t i = 0; i < robot_.joints.size(); ++i) {
    const double value = shaper_.present()[i];
    JointTarget& target = targets_[wiring_.joint_places()[i]];
    target = {.position = robot_.safety.position.clamp(i, sets_positions ? value : 0),
              .kd = damping_[i]};
    if (!is_driven) continue;
    if (sets_positions) {
      target.kp = kp_[i];
      target.kd = kd_[i];
    } else {
      target.effort = value;
      if (status_.mode == Mode::running) target.kd = 0;
    }
  }
}

void Pilot::record_outcome() noexcept {
  recorder_->add_targets(targets_);
  const std::array<std::uint64_t, 7> digest{
      static_cast<std::uint64_t>(status_.mode),
      reinterpret_cast<std::uintptr_t>(status_.culprit) + static_cast<std::uint64_t>(status_.fault),
      (status_.is_position_limited ? 1U : 0U) + (status_.is_rate_limited ? 2U : 0U) +
          (status_.is_holding ? 4U : 0U),
      monitor_.changes(),
      status_.missed_steps,
      status_.policy,
      recorder_->dropped()};
  if (std::exchange(recorded_status_, digest) != digest) recorder_->add_status(status_);
  status_.dropped = recorder_->dropped();
}

}  // namespace motoric::controller
