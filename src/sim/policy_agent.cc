#include "sim/policy_agent.h"

#include <algorithm>

#include "core/error.h"
#include "core/text.h"

namespace motoric::sim {
namespace {

using robot::Camera;

std::vector<std::size_t> find_cameras(const Task& task, Camera::Kind kind) {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < task.cameras().size(); ++i) {
    if (task.cameras()[i].kind == kind) found.push_back(i);
  }
  return found;
}

/// Of an output [batch, rows, action], and else 1.
std::size_t count_rows(const Port& output) {
  return output.name == "actions" && output.shape.size() == 3 && output.shape[1].name.empty()
             ? output.shape[1].size
             : 1;
}

std::string name_entry(const Policy& policy) {
  return fmt::format("the {} entry '{}'", policy.family(), policy.entry());
}

Policy refuse_other_inputs(const Policy& policy, bool has_task) {
  std::vector<std::string> needed{policy.inputs().front().name};
  bool can_give = true;
  for (const Port& input : std::span(policy.inputs()).subspan(1)) {
    if (input.role != Port::Role::data) continue;
    needed.push_back(input.name);
    can_give &=
        has_task && (input.name == "privileged" || input.name == "depth" || input.name == "images");
  }
  if (can_give) return policy;
  fail(
      "{} needs {} inputs ({}), but this task gives only an observation{}; choose with --entry one "
      "that acts on what it gives, or give this one its inputs with `motoric run` or the library's "
      "Runner::input",
      name_entry(policy), needed.size(), join(needed),
      has_task ? ", and where it has them 'privileged', 'depth' and 'images'" : "");
}

}  // namespace

std::optional<std::size_t> find_depth_camera(const Task& task) {
  const std::vector<std::size_t> cameras = find_cameras(task, Camera::Kind::depth);
  return cameras.empty() ? std::nullopt : std::optional(cameras.front());
}

models::Example example_of(const Task& task, std::string entry) {
  const auto images = std::make_shared<std::map<std::string, Array>>();
  for (const robot::Camera& camera : task.cameras()) {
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

PolicyAgent::PolicyAgent(const Policy& policy, const RunnerOptions& options, Task* task,
                         std::size_t execute)
    : policy_(refuse_other_inputs(policy, task != nullptr)),
      runner_(policy, options),
      task_(task),
      execute_(execute),
      next_row_(execute),
      action_size_(policy.action_size() / count_rows(policy.outputs().front())),
      observation_(runner_.input(policy.inputs().front().name)),
      actions_(runner_.output(policy.outputs().front().name)) {
  const Port& output = policy.outputs().front();
  if (execute == 0 || execute > count_rows(output)) {
    fail("setting execute: {} gives {} at a time, so {} cannot be executed", name_entry(policy),
         count_rows(output) == 1 ? "one action" : fmt::format("{} actions", count_rows(output)),
         execute);
  }
  for (const Port& input : std::span(policy.inputs()).subspan(1)) {
    if (input.role == Port::Role::data) connect(input);
  }
  if (task != nullptr && policy.family() == "world_model") check_order();
  if (!output.name.starts_with("action") && output.name != "mean") {
    print_note(fmt::format("the entry '{}' gives '{}', which is taken for the action",
                           policy.entry(), output.name));
  }
}

/// A world model cuts its observation into [proprioception, height map, command] by their sizes.
void PolicyAgent::check_order() const {
  using enum robot::ObservationPart::Kind;
  const auto history = std::ranges::find(policy_.inputs(), "proprio_history", &Port::name);
  if (history == policy_.inputs().end()) return;
  const std::size_t proprio = history->shape.back().size;
  if (proprio == observation_.size() || observation_.size() != task_->policy_size()) return;
  std::size_t offset = 0;
  bool follows_command = false;
  for (const robot::ObservationPart& part : task_->observation_parts()) {
    const std::size_t size = element_count(part.shape);
    const bool is_map = part.kind == height_map && size > 1;
    const bool is_command = part.kind == command;
    if (((is_map || is_command) && offset < proprio) || (is_map && follows_command)) {
      fail(
          "{} takes {} values of proprioception, then any height map, then the command, but the "
          "term '{}' begins at element {}; put the robot file's terms in that order, or leave out "
          "--task to use the model's own",
          name_entry(policy_), proprio, part.name, offset);
    }
    follows_command |= is_command;
    offset += size;
  }
}

void PolicyAgent::connect(const Port& input) {
  if (input.name == "privileged") return connect_privileged();
  if (input.name == "depth") return connect_depth(input);
  connect_images(input);
}

void PolicyAgent::connect_privileged() {
  privileged_ = runner_.input("privileged");
  const std::size_t critics = task_->width() - task_->policy_size();
  if (observation_.size() == task_->policy_size() && privileged_.size() == critics) return;
  fail(
      "{} takes {} values of 'proprio' and {} of 'privileged', but the task gives {} and {}; in a "
      "robot file these are `observation` and `critic_observation`",
      name_entry(policy_), observation_.size(), privileged_.size(), task_->policy_size(), critics);
}

void PolicyAgent::check_fit(const Port& input, const robot::Camera& camera) const {
  const std::span<const Axis> image = std::span(input.shape).last(3);
  const Shape taken{image[0].size, image[1].size, image[2].size};
  const Shape given{camera.rows, camera.columns, camera.channels()};
  if (taken == given) return;
  fail("{} takes '{}' of shape {}, but the camera '{}' gives {}; give them the same size",
       name_entry(policy_), input.name, format_shape(taken), camera.name, format_shape(given));
}

void PolicyAgent::connect_depth(const Port& input) {
  const std::optional<std::size_t> camera = find_depth_camera(*task_);
  if (!camera) {
    fail(
        "{} needs a depth image, but the task has no depth camera; add {{term: depth_camera, "
        "camera: NAME, size: [64, 64]}} to the robot file's observation",
        name_entry(policy_));
  }
  depth_camera_ = *camera;
  check_fit(input, task_->cameras()[depth_camera_]);
  depth_ = runner_.input(input.name);
}

void PolicyAgent::connect_images(const Port& input) {
  colour_cameras_ = find_cameras(*task_, Camera::Kind::colour);
  if (const std::size_t needed = input.shape.at(1).size; needed != colour_cameras_.size()) {
    fail(
        "{} needs {} colour image{}, but the task gives {}; a robot file's observation needs a "
        "{{term: colour_camera, camera: NAME, size: [ROWS, COLUMNS]}} for each",
        name_entry(policy_), needed, needed == 1 ? "" : "s", colour_cameras_.size());
  }
  for (const std::size_t camera : colour_cameras_) check_fit(input, task_->cameras()[camera]);
  images_ = runner_.input_bytes(input.name);
  picture_.resize(task_->cameras()[colour_cameras_.front()].size());
}

void PolicyAgent::reset() {
  runner_.reset();
  next_row_ = execute_;
}

void PolicyAgent::perceive() {
  if (has_action_ready()) return;
  if (!depth_.empty()) task_->look(depth_camera_, depth_);
  auto byte = images_.begin();
  for (const std::size_t camera : colour_cameras_) {
    task_->look(camera, picture_);
    for (const float value : picture_) *byte++ = static_cast<std::uint8_t>(value);
  }
}

void PolicyAgent::act(std::span<const float> observation, std::span<float> action) {
  Status status = observation.size() == observation_size() && action.size() == action_size_
                      ? Status::ok
                      : Status::wrong_size;
  if (status == Status::ok && !has_action_ready()) {
    std::ranges::copy(observation.first(observation_.size()), observation_.begin());
    std::ranges::copy(observation.last(privileged_.size()), privileged_.begin());
    status = runner_.step();
    if (status == Status::ok) next_row_ = 0;
  }
  if (status != Status::ok) {
    fail(
        "the policy's entry '{}' gave no action: {}; check the scales and units of the "
        "observation's terms",
        policy_.entry(), describe(status));
  }
  std::ranges::copy(actions_.subspan(next_row_++ * action_size_, action_size_), action.begin());
}

}  // namespace motoric::sim
