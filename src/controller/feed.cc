#include "controller/feed.h"

#include <algorithm>

#include "core/error.h"
#include "core/text.h"

namespace motoric::controller {

using robot::Camera;

std::vector<std::size_t> find_cameras(const Sight& sight, Camera::Kind kind) {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < sight.cameras().size(); ++i) {
    if (sight.cameras()[i].kind == kind) found.push_back(i);
  }
  return found;
}

std::optional<std::size_t> find_depth_camera(const Sight& sight) {
  const std::vector<std::size_t> cameras = find_cameras(sight, Camera::Kind::depth);
  return cameras.empty() ? std::nullopt : std::optional(cameras.front());
}

models::Example example_of(const Sight& sight, std::string entry) {
  const auto images = std::make_shared<std::map<std::string, Array>>();
  for (const robot::Camera& camera : sight.cameras()) {
    if (camera.kind == Camera::Kind::depth) {
      images->try_emplace("depth", DType::float32, Shape{1, camera.rows, camera.columns, 1});
    } else {
      images->try_emplace("images", DType::uint8, Shape{1, 1, camera.rows, camera.columns, 3});
    }
  }
  return {std::move(entry), "the task's camera", [images](const std::string& name) {
            return images->contains(name) ? &images->at(name) : nullptr;
          }};
}

void Feed::refuse_other_inputs(const std::vector<Port>& ports) const {
  const bool has_sight = sight_ != nullptr;
  std::vector<std::string> needed;
  std::size_t others = 0;
  for (const Port& input : ports) {
    if (input.role != Port::Role::data) continue;
    needed.push_back(input.name);
    const bool is_seen = input.name == "privileged" || input.name == "depth" ||
                         input.name == "images" || input.name.ends_with("_rgb");
    others += has_sight && is_seen ? 0 : 1;
  }
  if (others <= 1) return;
  fail(
      "{} needs {} inputs ({}), but this task gives only an observation{}; choose with --entry one "
      "that acts on what it gives, or give this one its inputs with `motoric run` or the library's "
      "Runner::input",
      name_, needed.size(), join(needed),
      has_sight ? ", and where it has them 'privileged', 'depth' and 'images'" : "");
}

void Feed::connect(const Port& input, std::span<float> place) {
  if (sight_ == nullptr || (input.name != "privileged" && input.name != "depth")) {
    observation_ = place;
  } else if (input.name == "privileged") {
    privileged_ = place;
  } else if (const std::optional<std::size_t> camera = find_depth_camera(*sight_)) {
    check_fit(input, sight_->cameras()[*camera]);
    depth_camera_ = *camera;
    depth_ = place;
  } else {
    fail(
        "{} needs a depth image, but the task has no depth camera; add {{term: depth_camera, "
        "camera: NAME, size: [64, 64]}} to the robot file's observation",
        name_);
  }
}

void Feed::connect_images(const Port& input, std::span<std::uint8_t> place) {
  if (sight_ == nullptr) fail("{} needs '{}', and this task has no camera", name_, input.name);
  colour_cameras_ = find_cameras(*sight_, Camera::Kind::colour);
  const std::size_t views = input.shape.size() > 3 ? input.shape.rbegin()[3].size : 1;
  for (std::size_t view = 0; view < views; ++view) {
    if (images_.size() < colour_cameras_.size())
      check_fit(input, sight_->cameras()[colour_cameras_[images_.size()]]);
    images_.push_back(place.subspan(view * (place.size() / views), place.size() / views));
  }
}

void Feed::check_fit(const Port& input, const Camera& camera) const {
  Shape taken;
  for (const Axis& axis : std::span(input.shape).last(std::min<std::size_t>(input.shape.size(), 3)))
    taken.push_back(axis.size);
  const Shape given{camera.rows, camera.columns, camera.channels()};
  if (taken == given) return;
  fail("{} takes '{}' of shape {}, but the camera '{}' gives {}; give them the same size", name_,
       input.name, format_shape(taken), camera.name, format_shape(given));
}

void Feed::check_connections() const {
  if (images_.size() != colour_cameras_.size()) {
    fail(
        "{} needs {} colour image{}, but the task gives {}; a robot file's observation needs a "
        "{{term: colour_camera, camera: NAME, size: [ROWS, COLUMNS]}} for each",
        name_, images_.size(), images_.size() == 1 ? "" : "s", colour_cameras_.size());
  }
  if (privileged_.empty()) return;
  const std::size_t critics = sight_->width() - sight_->policy_size();
  if (observation_.size() == sight_->policy_size() && privileged_.size() == critics) return;
  fail(
      "{} takes {} values of 'proprio' and {} of 'privileged', but the task gives {} and {}; in a "
      "robot file these are `observation` and `critic_observation`",
      name_, observation_.size(), privileged_.size(), sight_->policy_size(), critics);
}

void Feed::list_images() {
  if (!depth_.empty()) seen_.push_back({depth_camera_, depth_});
  for (std::size_t view = 0; view < images_.size(); ++view)
    seen_.push_back({colour_cameras_[view], pictures_.emplace_back(images_[view].size())});
}

void Feed::look() noexcept {
  if (!depth_.empty()) sight_->look(depth_camera_, depth_);
  for (std::size_t view = 0; view < images_.size(); ++view) {
    sight_->look(colour_cameras_[view], pictures_[view]);
    // NaN may not be cast.
    std::ranges::transform(pictures_[view], images_[view].begin(), [](float value) {
      return static_cast<std::uint8_t>(value > 0 ? value : 0);
    });
  }
}

void Feed::give(std::span<const float> observation) noexcept {
  std::ranges::copy(observation.first(observation_.size()), observation_.begin());
  std::ranges::copy(observation.last(privileged_.size()), privileged_.begin());
}

}  // namespace motoric::controller
