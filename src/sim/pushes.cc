#include "sim/pushes.h"

#include <cmath>
#include <numbers>

namespace motoric::sim {

using robot::Field;

Pushes::Pushes(const Field& section, const Scene& scene, const robot::Inventory& inventory) {
  if (!section.is_map()) section.refuse("write a push as {velocity: 1, interval: [2, 4]}");
  section.allow_keys({"velocity", "interval", "joint"});
  velocity_ = Amount::read(section.at("velocity"));
  if (const auto interval = section.find("interval")) timer_ = Timer(Amount::read(*interval));

  std::optional<int> joint = scene.free_joint();
  if (const auto name = section.find("joint")) {
    const std::string& found = inventory.joints[name->name(inventory.joints, "joint")];
    joint = mj_name2id(&scene.model(), mjOBJ_JOINT, found.c_str());
    is_planar_ = false;
  }
  if (!joint) section.refuse("the robot has no floating base to push; name a joint as push.joint");
  dof_ = scene.model().jnt_dofadr[*joint];
}

void Pushes::apply(mjData& data) noexcept {
  if (!timer_.rings(data.time)) return;
  const double velocity = velocity_.draw(timer_.random());
  const double heading = timer_.random().uniform(-std::numbers::pi, std::numbers::pi);
  if (is_planar_) {
    data.qvel[dof_] += velocity * std::cos(heading);
    data.qvel[dof_ + 1] += velocity * std::sin(heading);
  } else {
    data.qvel[dof_] += std::copysign(velocity, heading);
  }
}

}  // namespace motoric::sim
