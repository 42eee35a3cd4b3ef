#pragma once

#include <algorithm>
#include <limits>

#include "controller/sight.h"
#include "flight/log_reader.h"

namespace motoric::controller {

/// Shows a log's steps as the robot showed them.
class LoggedSight final : public Sight {
 public:
  explicit LoggedSight(const flight::Manifest& manifest) : manifest_(manifest) {}

  /// The step must last until the next is shown.
  void show(const flight::LoggedStep& step) { step_ = &step; }

  std::size_t action_size() const override { return manifest_.action_size; }
  std::size_t width() const override { return manifest_.width; }
  std::size_t policy_size() const override { return manifest_.policy_size(); }
  std::vector<robot::ObservationPart> observation_parts() const override { return manifest_.parts; }
  std::span<const robot::Camera> cameras() const override { return manifest_.cameras; }
  std::span<const float> observation() const override { return step_->observation; }
  std::string_view prompt() const override { return step_->prompt; }

  /// An image that was not logged is NaN.
  void look(std::size_t camera, std::span<float> image) override {
    std::ranges::fill(image, std::numeric_limits<float>::quiet_NaN());
    std::ranges::copy(step_->images[camera], image.begin());
  }

 private:
  const flight::Manifest& manifest_;
  const flight::LoggedStep* step_ = nullptr;
};

}  // namespace motoric::controller
