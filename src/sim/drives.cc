#include "sim/drives.h"

#include "core/error.h"

namespace motoric::sim {
namespace {

using robot::Action;
using robot::Field;

std::vector<int> actuators_on(int joint, const mjModel& model) {
  std::vector<int> found;
  for (int actuator = 0; actuator < model.nactuator; ++actuator) {
    const int type = model.actuator_trntype[actuator];
    if ((type == mjTRN_JOINT || type == mjTRN_JOINTINPARENT) &&
        model.actuator_trnid[2 * actuator] == joint && model.actuator_ctrlnum[actuator] == 1) {
      found.push_back(actuator);
    }
  }
  return found;
}

/// A view of an actuator with torque = gear · (gain · control + bias · [1, gear · q, gear · q̇]).
struct Actuator {
  Actuator(mjModel& model, int id)
      : gear(model.actuator_gear[6 * model.actuator_outadr[id]]),
        gain(model.actuator_gainprm + mjNGAIN * id),
        bias(model.actuator_biasprm + mjNBIAS * id) {
    const int dynamics = model.actuator_dyntype[id];
    const bool is_plain =
        model.actuator_gaintype[id] == mjGAIN_FIXED && *gain > 0 && gear != 0 &&
        model.actuator_plugin[id] < 0 &&
        (dynamics == mjDYN_NONE || dynamics == mjDYN_FILTER || dynamics == mjDYN_FILTEREXACT);
    is_motor = is_plain && model.actuator_biastype[id] == mjBIAS_NONE;
    is_servo = is_plain && model.actuator_biastype[id] == mjBIAS_AFFINE && bias[1] < 0;
  }

  double gear;
  mjtNum* gain;
  mjtNum* bias;
  bool is_motor = false;
  bool is_servo = false;
};

}  // namespace

Drives::Law Drives::fit(const Field& name, const robot::Robot& robot, std::size_t joint,
                        int actuator, mjModel& model) {
  if (robot.action.type == Action::Type::control) return {};
  const robot::Joints& joints = robot.joints;
  const auto [gear, gain, bias, is_motor, is_servo] = Actuator(model, actuator);
  if (is_servo && robot.action.sets_positions()) {
    if (!joints.kp.empty()) {
      *gain = joints.kp[joint] / (gear * gear);
      bias[1] = -*gain;
    }
    if (!joints.kd.empty()) bias[2] = -joints.kd[joint] / (gear * gear);
    return {*gain == 0 ? gear : gear * -bias[1] / *gain};
  }
  if (!is_motor) {
    name.refuse(fmt::format(
        "the actuator of '{}' is not a motor{}; use `action.type: control` to set its control",
        name.text(), robot.action.sets_positions() ? " or a position servo" : ""));
  }
  const double per_torque = 1 / (gear * *gain);
  if (!robot.action.sets_positions()) return {per_torque};
  if (joints.kp.empty() || joints.kd.empty()) {
    name.refuse(fmt::format("'{}' has a plain motor, which needs joints.kp and joints.kd; add them",
                            name.text()));
  }
  const double stiffness = joints.kp[joint] * per_torque;
  return {stiffness, stiffness, joints.kd[joint] * per_torque};
}

Drives::Drives(const Field& joints, const robot::Robot& robot, mjModel& model)
    : joint_count_(robot.joints.size()),
      sets_positions_(robot.action.sets_positions()),
      kp_(joint_count_),
      kd_(joint_count_) {
  const std::vector<Field> names = joints.at("names").one_or_more();
  const robot::Values damping =
      joints.numbers_or("damping", names.size(), {}, &Field::non_negative_number);
  for (std::size_t joint = 0; joint < names.size(); ++joint) {
    const Field& name = names[joint];
    const int id = mj_name2id(&model, mjOBJ_JOINT, name.text().c_str());
    const std::vector<int> actuators = actuators_on(id, model);
    if (!damping.empty()) {
      model.dof_damping[model.jnt_dofadr[id]] = damping[joint];
      std::fill_n(model.dof_dampingpoly + mjNPOLY * model.jnt_dofadr[id], mjNPOLY, 0);
      for (const int actuator : actuators) {
        model.actuator_damping[actuator] = 0;
        std::fill_n(model.actuator_dampingpoly + mjNPOLY * actuator, mjNPOLY, 0);
      }
    }

    const bool is_acted_on = std::ranges::count(robot.action.joints, joint) > 0;
    const bool holds_its_pose = robot.action.sets_positions() && !actuators.empty();
    if (!is_acted_on && !holds_its_pose) continue;
    if (actuators.size() != 1) {
      name.refuse(fmt::format(
          "'{}' has {} actuators in the scene, but needs one; {}", name.text(), actuators.size(),
          actuators.empty() ? "list the driven joints as action.joints" : "remove the others"));
    }
    drives_.push_back({joint, model.jnt_qposadr[id], model.jnt_dofadr[id], actuators[0],
                       model.actuator_ctrladr[actuators[0]],
                       fit(name, robot, joint, actuators[0], model)});
    keep_untuned(actuators[0], id, model);
    if (!sets_positions_) continue;
    const Actuator view(model, actuators[0]);
    const double leverage = view.gear * view.gear;
    kp_[joint] = robot.joints.kp.empty() ? -view.bias[1] * leverage : robot.joints.kp[joint];
    kd_[joint] = robot.joints.kd.empty() ? -view.bias[2] * leverage : robot.joints.kd[joint];
  }
}

void Drives::keep_untuned(int actuator, int joint, mjModel& model) {
  const Actuator view(model, actuator);
  // Whatever `fit` took for position targets and is no motor is a servo, even if kp is now zero.
  const bool is_servo = sets_positions_ ? !view.is_motor : view.is_servo;
  if (!view.is_motor && !is_servo) return;
  const mjtNum* range = model.actuator_forcerange + 2 * actuator;
  const mjtNum* joint_range = model.jnt_actfrcrange + 2 * joint;
  untuned_.push_back({.drive = drives_.size() - 1,
                      .actuator = actuator,
                      .joint = joint,
                      .law = drives_.back().law,
                      .is_servo = is_servo,
                      .gain = *view.gain,
                      .bias = {view.bias[0], view.bias[1], view.bias[2]},
                      .force_range = {range[0], range[1]},
                      .joint_force_range = {joint_range[0], joint_range[1]}});
}

std::vector<std::size_t> Drives::driven_joints() const {
  std::vector<std::size_t> joints(drives_.size());
  std::ranges::transform(drives_, joints.begin(), &Drive::target);
  return joints;
}

bool Drives::has_strength(std::size_t joint) const {
  return std::ranges::any_of(
      untuned_, [&](const Untuned& one) { return drives_[one.drive].target == joint; });
}

void Drives::tune(std::span<const Tuning> tunings, mjModel& model) noexcept {
  for (const Untuned& untuned : untuned_) {
    Drive& drive = drives_[untuned.drive];
    const auto [kp, kd, strength] = tunings[drive.target];
    mjtNum& gain = model.actuator_gainprm[mjNGAIN * untuned.actuator];
    gain = strength * untuned.gain;
    if (untuned.is_servo) {
      gain *= kp;
      mjtNum* bias = model.actuator_biasprm + mjNBIAS * untuned.actuator;
      bias[0] = strength * untuned.bias[0];
      bias[1] = strength * untuned.bias[1] * kp;
      bias[2] = strength * untuned.bias[2] * kd;
    } else {
      drive.law = {kp * untuned.law.per_target, kp * untuned.law.per_position,
                   kd * untuned.law.per_velocity};
    }
    mju_scl(model.actuator_forcerange + 2 * untuned.actuator, untuned.force_range.data(), strength,
            2);
    mju_scl(model.jnt_actfrcrange + 2 * untuned.joint, untuned.joint_force_range.data(), strength,
            2);
  }
}

void Drives::apply(std::span<const double> targets, mjData& data) const noexcept {
  for (const auto& [target, position, velocity, actuator, control, law] : drives_) {
    data.ctrl[control] = law.per_target * targets[target] - law.per_position * data.qpos[position] -
                         law.per_velocity * data.qvel[velocity];
  }
}

void Drives::damp(std::span<const double> kd, mjModel& model, mjData& data) const noexcept {
  for (const Drive& drive : drives_) {
    const auto [gear, gain, bias, is_motor, is_servo] = Actuator(model, drive.actuator);
    const double position = data.qpos[drive.position];
    const double velocity = data.qvel[drive.velocity];
    // A servo's own pull is cancelled through its control.
    const double pull = is_servo ? bias[0] + gear * (bias[1] * position + bias[2] * velocity) : 0;
    data.ctrl[drive.control] =
        is_motor || is_servo ? (-kd[drive.target] * velocity / gear - pull) / *gain : 0;
  }
}

}  // namespace motoric::sim
