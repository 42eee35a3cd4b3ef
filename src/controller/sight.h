#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "robot/camera.h"
#include "robot/observation_part.h"

namespace motoric::controller {

/// What a policy can be shown: by a robot, a simulation or a log.
class Sight {
 public:
  virtual ~Sight() = default;

  /// What it must answer with.
  virtual std::size_t action_size() const = 0;
  /// Of `observation`.
  virtual std::size_t width() const = 0;
  /// Of its first part, which a policy sees. The rest is for a critic.
  virtual std::size_t policy_size() const { return width(); }
  /// What that first part is made of, in order.
  virtual std::vector<robot::ObservationPart> observation_parts() const {
    return {{.name = "observation", .shape = {policy_size()}}};
  }
  /// Their images are no part of `observation`, and cost nothing until they are asked for.
  virtual std::span<const robot::Camera> cameras() const { return {}; }

  virtual std::span<const float> observation() const = 0;
  /// What the robot is asked to do, in words, if anything.
  virtual std::string_view prompt() const { return {}; }
  /// Whether a camera has given any image yet.
  virtual bool has_image(std::size_t /*camera*/) const { return true; }
  /// What one of `cameras` sees now. Looking changes nothing, and does not throw.
  virtual void look(std::size_t /*camera*/, std::span<float> /*image*/) {}
};

}  // namespace motoric::controller
