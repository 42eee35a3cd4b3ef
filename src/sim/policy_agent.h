#pragma once

#include "models/model.h"
#include "motoric/runner.h"
#include "sim/agent.h"
#include "sim/task.h"

namespace motoric::sim {

/// The place, among the task's cameras, of the one that a student sees through: the first for
/// depth.
std::optional<std::size_t> find_depth_camera(const Task& task);

/// Gives a policy's images the sizes of a task's cameras.
models::Example example_of(const Task& task, std::string entry);

/// Acts by a policy. Its first input is the observation, and a task can give it these too:
///
///     privileged   the critic's part of the observation
///     depth        the first depth camera
///     images       the colour cameras, in order
class PolicyAgent final : public Agent {
 public:
  /// `task` must outlive this; without one there is only the observation. Of an entry that gives a
  /// chunk of actions, `execute` rows are used before it runs again. Throws Error if the entry
  /// needs an input that the task cannot give.
  PolicyAgent(const Policy& policy, const RunnerOptions& options, Task* task = nullptr,
              std::size_t execute = 1);

  std::size_t observation_size() const override { return observation_.size() + privileged_.size(); }
  std::size_t action_size() const override { return action_size_; }
  void reset() override;
  bool has_action_ready() const override { return next_row_ < execute_; }
  void perceive() override;
  void act(std::span<const float> observation, std::span<float> action) override;

  /// For the inputs that no task gives.
  Runner& runner() { return runner_; }

 private:
  void connect(const Port& input);
  void check_order() const;
  void connect_privileged();
  void connect_depth(const Port& input);
  void connect_images(const Port& input);
  void check_fit(const Port& input, const robot::Camera& camera) const;

  Policy policy_;
  Runner runner_;
  Task* task_;
  std::size_t execute_;
  std::size_t next_row_;
  std::size_t action_size_;
  // The runner's buffers. Those that the entry lacks are empty.
  std::span<float> observation_;
  std::span<float> privileged_;
  std::span<float> depth_;
  std::span<std::uint8_t> images_;
  std::span<const float> actions_;
  std::size_t depth_camera_ = 0;
  std::vector<std::size_t> colour_cameras_;
  std::vector<float> picture_;
};

}  // namespace motoric::sim
