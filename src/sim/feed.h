#pragma once

#include "models/model.h"
#include "sim/task.h"

namespace motoric::sim {

std::vector<std::size_t> find_cameras(const Task& task, robot::Camera::Kind kind);

/// The place, among the task's cameras, of the one that a student sees through: the first for
/// depth.
std::optional<std::size_t> find_depth_camera(const Task& task);

/// Gives a policy's images the sizes of a task's cameras.
models::Example example_of(const Task& task, std::string entry);

/// Fills a policy's inputs from a task. Of those that must be given, the one of any other name
/// than these is the observation:
///
///     privileged   the critic's part of the observation
///     depth        the first depth camera
///     images       the colour cameras, in order
///     ..._rgb      the next colour camera
class Feed {
 public:
  /// `policy` is a Runner or a Scheduler, which `name` names in errors. It and `task` must outlive
  /// this; without a task there is only the observation.
  template <class Inputs>
  Feed(std::string name, const std::vector<Port>& ports, Inputs& policy, Task* task)
      : name_(std::move(name)), task_(task) {
    refuse_other_inputs(ports);
    for (const Port& port : ports) {
      if (port.role != Port::Role::data) continue;
      if (port.type == Port::Type::uint8) {
        connect_images(port, policy.input_bytes(port.name));
      } else {
        connect(port, policy.input(port.name));
      }
    }
    check_connections();
  }

  std::size_t policy_size() const { return observation_.size(); }
  std::size_t size() const { return observation_.size() + privileged_.size(); }
  /// Renders the cameras.
  void look();
  /// Takes `size` values.
  void give(std::span<const float> observation);

 private:
  void refuse_other_inputs(const std::vector<Port>& ports) const;
  void connect(const Port& input, std::span<float> place);
  void connect_images(const Port& input, std::span<std::uint8_t> place);
  void check_fit(const Port& input, const robot::Camera& camera) const;
  void check_connections() const;

  std::string name_;
  Task* task_;
  // The policy's buffers. Those that it lacks are empty.
  std::span<float> observation_;
  std::span<float> privileged_;
  std::span<float> depth_;
  std::vector<std::span<std::uint8_t>> images_;
  std::size_t depth_camera_ = 0;
  std::vector<std::size_t> colour_cameras_;
  std::vector<float> picture_;
};

}  // namespace motoric::sim
