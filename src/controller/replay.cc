#include "controller/replay.h"

#include <bit>
#include <cmath>

#include "control/compiled_policy.h"
#include "controller/direct_actor.h"
#include "controller/logged_sight.h"
#include "core/array.h"
#include "core/file.h"
#include "core/text.h"
#include "kernels/isa.h"

namespace motoric::controller {
namespace {

class Replayer {
 public:
  Replayer(const std::filesystem::path& log, const ReplayOptions& options)
      : options_(options),
        log_(log),
        sight_(log_.manifest()),
        action_(log_.manifest().action_size) {}

  Replay run() && {
    log_.each_step([&](const flight::LoggedStep& step) { take(step); });
    if (result_.compared == 0) fail("{}: has no step of a policy to compare", log_.path().string());
    result_.is_finished = log_.is_finished();
    return result_;
  }

 private:
  void take(const flight::LoggedStep& step) {
    result_.lost += step.lost;
    if (record_ == nullptr || record_->number != step.policy) {
      open(log_.policy(step.policy));
      // Those that were lost may have been its own first ones.
      has_state_ = has_draws_ = step.lost == 0;
    } else if (step.lost > 0) {
      has_state_ = has_draws_ = false;
    }
    if (step.is_first) {
      actor_->reset();
      has_state_ = true;
    }
    const bool can_follow = has_draws_ || !draws_noise(*actor_->policy(), record_->sample);
    if (!actor_->is_memoryless() && !(has_state_ && can_follow)) {
      ++result_.unchecked;
      return;
    }
    act(step);
    compare(step);
  }

  void open(const flight::PolicyRecord& record) {
    const std::string log = log_.path().string();
    if (record.is_scheduled) {
      fail(
          "{}: its policy ran under a schedule, whose actions depend on when each chunk came, and "
          "cannot be replayed",
          log);
    }
    const std::string& location = options_.location.empty() ? record.location : options_.location;
    if (options_.location.empty() && !is_there(location))
      fail("{}: its policy was at {}, and is no more; give its PATH", log, printable(location));
    ActorOptions acting{
        .policy = options_.policy,
        .runner = {.threads = options_.threads, .sample = record.sample, .seed = record.seed}};
    if (acting.policy.entry.empty()) acting.policy.entry = record.entry;
    acting.policy.settings.insert(record.settings.begin(), record.settings.end());
    if (record_ != nullptr) acting.policy.on_note = [](std::string_view) {};
    actor_ = open_actor(Location(location, acting.policy.on_note), sight_, acting);

    const std::size_t size = actor_->observation_size();
    if ((size != sight_.policy_size() && size != sight_.width()) ||
        actor_->action_size() != action_.size()) {
      fail("{}: takes {} values and gives {}, but {} has {} and {}; give a policy of that robot",
           location, size, actor_->action_size(), log, sight_.policy_size(), action_.size());
    }
    const std::string here = cap_of(*CompiledPolicy::of(*actor_->policy()).executable.isa);
    if (record_ == nullptr && here != record.instruction_set && options_.tolerance == 0) {
      print_note(
          fmt::format("the log was made with {}, and this machine rounds as {}; allow for "
                      "that with --tolerance, such as 1e-4 in float32",
                      record.instruction_set, here));
    }
    record_ = &record;
  }

  void act(const flight::LoggedStep& step) {
    sight_.show(step);
    if (actor_->perceive()) {
      for (const auto& [camera, pixels] : actor_->feed().images()) {
        if (is_finite(pixels)) continue;
        fail("{}: step {} has no image from '{}', as the logged policy did not look then",
             log_.path().string(), step.step, sight_.cameras()[camera].name);
      }
    }
    const Status status =
        actor_->act(step.observation.first(actor_->observation_size()), action_).status;
    if (status != Status::ok)
      fail("{}: step {} gives no action: {}", log_.path().string(), step.step, describe(status));
  }

  void compare(const flight::LoggedStep& step) {
    bool differs = false;
    for (std::size_t i = 0; i < action_.size(); ++i) {
      const double distance = std::abs(static_cast<double>(action_[i]) - step.action[i]);
      result_.largest = std::max(result_.largest, distance);
      const bool is_same = options_.tolerance > 0
                               ? distance <= options_.tolerance
                               : std::bit_cast<std::uint32_t>(action_[i]) ==
                                     std::bit_cast<std::uint32_t>(step.action[i]);
      if (is_same) continue;
      differs = true;
      if (!result_.first) result_.first = {step.step, step.seconds, i, step.action[i], action_[i]};
    }
    ++result_.compared;
    result_.differing += differs ? 1 : 0;
  }

  const ReplayOptions& options_;
  flight::LogReader log_;
  LoggedSight sight_;
  std::vector<float> action_;
  const flight::PolicyRecord* record_ = nullptr;
  std::unique_ptr<Actor> actor_;
  /// Whether the actor's recurrent state, and its place among its draws, are the logged policy's.
  bool has_state_ = true;
  bool has_draws_ = true;
  Replay result_;
};

}  // namespace

Replay replay(const std::filesystem::path& log, const ReplayOptions& options) {
  return Replayer(log, options).run();
}

}  // namespace motoric::controller
