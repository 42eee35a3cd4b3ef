#include "sim/random_start.h"

namespace motoric::sim {

RandomStart::RandomStart(const robot::Field& section, const Scene& scene,
                         const robot::Joints& joints)
    : joint_ids_(scene.ids(mjOBJ_JOINT, joints.names)) {
  section.allow_keys({"joint_position", "joint_velocity", "base_position", "base_tilt", "base_yaw",
                      "base_linear_velocity", "base_angular_velocity"});
  joint_position_ = robot::read_spread(section, "joint_position", joints.size());
  joint_velocity_ = robot::read_spread(section, "joint_velocity", joints.size());

  const auto read_for_base = [&](std::string_view key, std::size_t size) {
    if (const auto field = section.find(key)) {
      base_joint_ = scene.free_joint();
      if (!base_joint_) field->refuse("the robot has no floating base to move; remove this key");
    }
    return robot::read_spread(section, key, size);
  };
  base_position_ = read_for_base("base_position", 3);
  base_tilt_ = read_for_base("base_tilt", 2);
  base_yaw_ = read_for_base("base_yaw", 1);
  base_linear_velocity_ = read_for_base("base_linear_velocity", 3);
  base_angular_velocity_ = read_for_base("base_angular_velocity", 3);
}

void RandomStart::apply(std::uint64_t seed, Scene& scene) const noexcept {
  const mjModel& model = scene.model();
  mjData& data = scene.data();
  Random random(seed);
  for (std::size_t i = 0; i < joint_ids_.size(); ++i) {
    const int joint = joint_ids_[i];
    mjtNum& position = data.qpos[model.jnt_qposadr[joint]];
    const double offset = joint_position_.draw(i, random);
    position += offset;
    if (model.jnt_limited[joint] && offset != 0) {
      position = mju_clip(position, model.jnt_range[2 * joint], model.jnt_range[2 * joint + 1]);
    }
    data.qvel[model.jnt_dofadr[joint]] += joint_velocity_.draw(i, random);
  }
  if (!base_joint_) return;
  move_base(random, data.qpos + model.jnt_qposadr[*base_joint_],
            data.qvel + model.jnt_dofadr[*base_joint_]);
}

void RandomStart::move_base(Random& random, mjtNum* pose, mjtNum* velocity) const noexcept {
  for (std::size_t axis = 0; axis < 3; ++axis) pose[axis] += base_position_.draw(axis, random);

  // Roll, pitch and yaw, about the world's axes in that order.
  const std::array<mjtNum, 3> angles{base_tilt_.draw(0, random), base_tilt_.draw(1, random),
                                     base_yaw_.draw(0, random)};
  std::array<mjtNum, 4> turn;
  mjtNum* orientation = pose + 3;
  mju_euler2Quat(turn.data(), angles.data(), "XYZ");
  mju_mulQuat(orientation, turn.data(), orientation);
  mju_normalize4(orientation);

  // A free joint's linear velocity is in the world's frame, and its angular one in the body's.
  std::array<mjtNum, 3> local;
  std::array<mjtNum, 3> added;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    local[axis] = base_linear_velocity_.draw(axis, random);
    velocity[3 + axis] += base_angular_velocity_.draw(axis, random);
  }
  mju_rotVecQuat(added.data(), local.data(), orientation);
  mju_addTo3(velocity, added.data());
}

}  // namespace motoric::sim
