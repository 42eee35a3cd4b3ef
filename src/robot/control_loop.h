#pragma once

#include "robot/robot.h"
#include "robot/trail.h"

namespace motoric::robot {

/// The two halves of a control step, on either side of the policy: readings become the observation,
/// and the action becomes joint targets. Call `observe` and `act` in turn. No call allocates.
class ControlLoop {
 public:
  explicit ControlLoop(Robot robot);

  /// Starts an episode: forgets actions and histories, and rewinds the gait clock.
  void reset() noexcept;

  /// `readings` must hold every listed joint, sensor of the inventory and ground point. Sensor
  /// noise is drawn from `noise`, if it is given. The result is valid until the next `observe`.
  std::span<const float> observe(const Readings& readings, Random* noise = nullptr) noexcept;

  /// The latest observation, followed by the critic's extra terms.
  std::span<const float> whole_observation() const noexcept { return observation_; }

  /// `action` must have the robot's action size. Gives a target for every joint; those that the
  /// action leaves out rest.
  std::span<const double> act(std::span<const float> action) noexcept;

  /// Says which targets were sent in the place of those, for increments and terms to go on from.
  void amend(std::span<const double> targets) noexcept {
    for (const std::size_t joint : robot_.action.joints) memory_.target[joint] = targets[joint];
  }

  /// May be written between steps. It starts as the file's.
  std::span<double> command() noexcept { return memory_.command; }
  /// Which of the file's prompts holds. It must be one of them.
  void choose_prompt(std::size_t index) noexcept { memory_.prompt = index; }

  /// What the file's `expert` would do now: the sum of its terms, within the action's clip.
  void advise(const Readings& readings, std::span<float> action) noexcept;

  const Robot& robot() const { return robot_; }
  const Memory& memory() const { return memory_; }

  /// All that the next `act` and `observe` depend on.
  void exchange_state(StateExchange& state) noexcept;

 private:
  void advance_gait() noexcept;

  Robot robot_;
  Memory memory_;
  std::vector<Trail> term_trails_;  ///< the policy's, then the critic's
  Values frame_;
  Trail frame_trail_;
  std::vector<float> observation_;
  bool is_first_step_ = true;
};

}  // namespace motoric::robot
