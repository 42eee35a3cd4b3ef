#pragma once

#include "controller/direct_actor.h"
#include "sim/agent.h"

namespace motoric::sim {

/// Turns an actor's failures into errors, since a simulation has no robot to keep safe.
class Failures {
 public:
  explicit Failures(bool on_wall_clock) : on_wall_clock_(on_wall_clock) {}

  /// After each step. `cause` is why there was no action, or null.
  void check(const controller::Actor& actor, const char* cause);

 private:
  bool on_wall_clock_;
  std::uint64_t failed_requests_ = 0;
};

/// Acts by an actor alone, in a task that is no robot's.
class ActorAgent : public Agent {
 public:
  ActorAgent(std::unique_ptr<controller::Actor> actor, bool on_wall_clock)
      : actor_(std::move(actor)), on_wall_clock_(on_wall_clock), failures_(on_wall_clock) {}

  std::size_t observation_size() const override { return actor_->observation_size(); }
  std::size_t action_size() const override { return actor_->action_size(); }
  void reset() override;
  /// On the wall clock no step waits for a chunk, so each counts alike.
  bool perceive() override { return actor_->perceive() || on_wall_clock_; }
  void act(std::span<const float> observation, std::span<float> action) override;
  bool has_stopped() const override { return has_stopped_; }

  controller::Actor& actor() { return *actor_; }

 private:
  std::unique_ptr<controller::Actor> actor_;
  bool on_wall_clock_;
  Failures failures_;
  bool has_stopped_ = false;
};

/// The same for a policy that is open already. `sight` is as a DirectActor's.
class PolicyAgent final : public ActorAgent {
 public:
  PolicyAgent(const Policy& policy, const RunnerOptions& options,
              controller::Sight* sight = nullptr)
      : ActorAgent(std::make_unique<controller::DirectActor>(policy, options, sight), false) {}

  Runner& runner() { return static_cast<controller::DirectActor&>(actor()).runner(); }
};

}  // namespace motoric::sim
