#pragma once

#include "controller/sight.h"
#include "models/model.h"

namespace motoric::controller {

std::vector<std::size_t> find_cameras(const Sight& sight, robot::Camera::Kind kind);

/// The place, among the task's cameras, of the one that a student sees through: the first for
/// depth.
std::optional<std::size_t> find_depth_camera(const Sight& sight);

/// Gives a policy's images the sizes of a task's cameras.
models::Example example_of(const Sight& sight, std::string entry);

/// Fills a policy's inputs from what is seen. Of those that must be given, the one of any other
/// name than these is the observation:
///
///     privileged   the critic's part of the observation
///     depth        the first depth camera
///     images       the colour cameras, in order
///     ..._rgb      the next colour camera
class Feed {
 public:
  /// What the policy was last shown through a camera.
  struct Image {
    std::size_t camera;
    std::span<const float> pixels;
  };

  /// `policy` is a Runner or a Scheduler, which `name` names in errors. It and `sight` must outlive
  /// this; without one there is only the observation.
  template <class Inputs>
  Feed(std::string name, const std::vector<Port>& ports, Inputs& policy, Sight* sight)
      : name_(std::move(name)), sight_(sight) {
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
    list_images();
  }

  std::size_t policy_size() const { return observation_.size(); }
  std::size_t size() const { return observation_.size() + privileged_.size(); }
  std::span<const Image> images() const { return seen_; }
  /// Takes an image from each camera that the policy has.
  void look() noexcept;
  /// Takes `size` values.
  void give(std::span<const float> observation) noexcept;

 private:
  void refuse_other_inputs(const std::vector<Port>& ports) const;
  void connect(const Port& input, std::span<float> place);
  void connect_images(const Port& input, std::span<std::uint8_t> place);
  void check_fit(const Port& input, const robot::Camera& camera) const;
  void check_connections() const;
  void list_images();

  std::string name_;
  Sight* sight_;
  // The policy's buffers. Those that it lacks are empty.
  std::span<float> observation_;
  std::span<float> privileged_;
  std::span<float> depth_;
  std::vector<std::span<std::uint8_t>> images_;
  std::size_t depth_camera_ = 0;
  std::vector<std::size_t> colour_cameras_;
  std::vector<std::vector<float>> pictures_;
  std::vector<Image> seen_;
};

}  // namespace motoric::controller
