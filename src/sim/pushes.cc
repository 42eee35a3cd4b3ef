#include "sim/pushes.h"

#include <cmath>
#include <numbers>

namespace motoric::sim {

using robot::Field;

Pushes::Range Pushes::read_range(const Field& field) {
  const robot::Values ends = field.numbers(2, &Field::non_negative_number);
  if (ends[0] > ends[1]) field.refuse("the first number is above the second; write [low, high]");
  return {ends[0], ends[1]};
}

Pushes::Pushes(const Field& section, const Scene& scene, const robot::Inventory& inventory) {
  if (!section.is_map()) section.refuse("write a push as {velocity: 1, interval: [2, 4]}");
  section.allow_keys({"velocity", "interval", "joint"});
  velocity_ = read_range(section.at("velocity"));
  if (const auto interval = section.find("interval")) interval_ = read_range(*interval);

  std::optional<int> joint = scene.free_joint();
  if (const auto name = section.find("joint")) {
    const std::string& found = inventory.joints[name->name(inventory.joints, "joint")];
    joint = mj_name2id(&scene.model(), mjOBJ_JOINT, found.c_str());
    is_planar_ = false;
  }
  if (!joint) section.refuse("the robot has no floating base to push; name a joint as push.joint");
  dof_ = scene.model().jnt_dofadr[*joint];
}

void Pushes::reset(std::uint64_t seed) noexcept {
  random_ = Random(seed);
  next_time_ = draw(interval_);
}

void Pushes::apply(mjData& data) noexcept {
  // The scene's clock is a sum of steps, and may fall short of a round time by a rounding error.
  if (data.time < next_time_ - 1e-9) return;
  next_time_ = data.time + draw(interval_);
  const double velocity = draw(velocity_);
  const double heading = random_.uniform(-std::numbers::pi, std::numbers::pi);
  if (is_planar_) {
    data.qvel[dof_] += velocity * std::cos(heading);
    data.qvel[dof_ + 1] += velocity * std::sin(heading);
  } else {
    data.qvel[dof_] += std::copysign(velocity, heading);
  }
}

}  // namespace motoric::sim
